"""Learns from repeat surveys how a lane changes, and scores that on roads or stretches held out."""

from dataclasses import dataclass, field

import numpy as np

from pavecast.bundles.runtime import Graph
from pavecast.columns import Codes, Floats
from pavecast.jobs.lanes.change import Prior, predict_from_previous, prior_of
from pavecast.jobs.lanes.scales import levels_of, worse_signs
from pavecast_training.export.change_graph import change_graph
from pavecast_training.lanes.change_fit import ChangeCases, ChangeFit, ChangeInputs, fit_shift, fit_sides
from pavecast_training.lanes.folds import FOLDS, road_folds, stretch_folds
from pavecast_training.lanes.pairing import PairedLanes
from pavecast_training.lanes.repeats import Repeats, repeats_of
from pavecast_training.networks.network import mean_network

FEWEST_REPEATS = 500
# Each survey has an error of its own, which held-out roads share and so cannot reveal. With one pair of
# surveys the correction is halved and the interval grows by this share; both fade with more pairs.
_WIDENING_FOR_ONE_PAIR = 0.25


@dataclass(frozen=True)
class ChangeModel:
    """The graphs of the indices that were learned; the prior answers for the others.

    `held_out` and `by_prior` have the prediction, low end and high end for each of `repeats`.
    """

    graphs: dict[str, bytes] = field(default_factory=dict)
    repeats: Repeats | None = None
    by_road: bool = False
    held_out: Floats = field(default_factory=lambda: np.empty(0))
    by_prior: Floats = field(default_factory=lambda: np.empty(0))


def learn_change(pairs: PairedLanes, seed: int) -> ChangeModel:
    if not (repeats := repeats_of(pairs, seed)) or not repeats.section.size:
        return ChangeModel()
    by_road = np.unique(pairs.road).size >= FOLDS
    folds = (road_folds(pairs) if by_road else stretch_folds(pairs))[repeats.section]
    graphs: dict[str, bytes] = {}
    fold_graphs: dict[int, dict[str, Graph]] = {fold: {} for fold in np.unique(folds).tolist()}
    for column, index in enumerate(pairs.indices):
        rows = ~np.isnan((repeats.last + repeats.measured + repeats.then)[:, column]) & (
            repeats.years[:, column] > 0
        )
        if rows.sum() >= FEWEST_REPEATS and np.unique(folds[rows]).size > 2:
            random = np.random.default_rng([seed, column])
            whole, without = _fit_index(pairs, repeats.take(rows), folds[rows], column, random)
            graphs[index] = change_graph(whole)
            for fold, own in fold_graphs.items():
                own[index] = Graph(change_graph(without.get(fold, whole)))

    cases = repeats.cases(pairs.indices)
    by_prior = predict_from_previous(pairs.indices, {}, cases, repeats.lane)
    held_out = np.empty_like(by_prior)
    for fold, own in fold_graphs.items():
        rows = folds == fold
        held_out[:, rows] = predict_from_previous(pairs.indices, own, cases.take(rows), repeats.lane[rows])
    return ChangeModel(graphs, repeats, by_road, held_out, by_prior)


def _fit_index(
    pairs: PairedLanes, repeats: Repeats, folds: Codes, column: int, random: np.random.Generator
) -> tuple[ChangeFit, dict[int, ChangeFit]]:
    """The fit to serve, whose shift is the mean of the folds'; and by fold, the fit that never saw it."""
    # The surveyed lane changes much as the others do, so its rows teach the median too.
    cases = _cases(pairs.indices, repeats.with_roles_swapped(len(pairs.lanes)), column)
    is_own, folds = cases.lane < len(pairs.lanes), np.tile(folds, 2)
    scaling = ChangeInputs.of(cases, len(pairs.lanes) + 1)
    inputs, median, shifts = scaling(cases), cases.prior.median.copy(), {}
    survey_pairs = _survey_pairs(pairs, repeats)
    trust, widening = survey_pairs / (survey_pairs + 1), 1 + _WIDENING_FOR_ONE_PAIR / survey_pairs
    for fold in np.unique(folds).tolist():
        shifts[fold] = fit_shift(pairs.indices[column], cases, inputs, folds != fold, random).times(trust)
        median[folds == fold] += shifts[fold].predict(inputs[folds == fold])
    learned, stated = (
        (cases.size * np.abs(cases.level - one))[is_own].sum() for one in (median, cases.prior.median)
    )
    if learned >= stated:
        median, shifts = cases.prior.median, {fold: shift.times(0) for fold, shift in shifts.items()}
    without = {
        fold: ChangeFit(
            scaling, shift, *fit_sides(cases, inputs, median, is_own & (folds != fold), widening, random)
        )
        for fold, shift in shifts.items()
    }
    sides = fit_sides(cases, inputs, median, is_own, widening, random)
    return ChangeFit(scaling, mean_network(list(shifts.values())), *sides), without


def _survey_pairs(pairs: PairedLanes, repeats: Repeats) -> float:
    """How many pairs of surveys the usual row's road has."""
    earlier = np.zeros(len(pairs.roads), np.intp)
    np.maximum.at(earlier, pairs.road, pairs.survey)
    return float(np.median((earlier * (earlier + 1) / 2)[pairs.road[repeats.section]]))


def _cases(indices: tuple[str, ...], repeats: Repeats, column: int) -> ChangeCases:
    cases, level = repeats.cases(indices), levels_of(repeats.measured, indices)[:, column]
    sign = worse_signs(indices)[column]
    return ChangeCases(
        cases.features(column, indices[column]),
        repeats.years[:, column],
        repeats.lane,
        sign * level,
        np.exp((level + sign * cases.last[:, column]) / 2),
        Prior(*(values[:, column] for values in prior_of(indices, cases))),
    )
