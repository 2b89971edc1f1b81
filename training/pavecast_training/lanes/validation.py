"""Scores the model on rows that it has not seen, as the service would answer them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pavecast.columns import Codes, Floats
from pavecast.jobs.lanes import BASIS_NAMES, Basis
from pavecast_training.lanes.default import LaneModel, levels_of, values_of
from pavecast_training.lanes.folds import random_folds, road_folds, stretch_folds
from pavecast_training.lanes.intervals import Evidence, Intervals, Trial, calibrate, witnesses
from pavecast_training.lanes.pairing import Pairs
from pavecast_training.lanes.scores import score

STRETCHES, RANDOM_ROWS, CONDITION_ALONE = "unseen stretches", "random rows", "condition alone"
# An index that explains less of the variance than this is reported as no better than its mean.
LEAST_USEFUL_R2 = 0.05


@dataclass(frozen=True)
class HeldOut:
    """Predictions in the indices' own units. No interval was calibrated on a row of its own fold."""

    folds: Codes
    predicted: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Validation:
    settings: dict[str, HeldOut]
    intervals: Intervals
    no_better_than_mean: dict[str, list[list[str]]]


def validate(pairs: Pairs, fit: Callable[[Pairs], LaneModel], seed: int, nearby: Trial | None) -> Validation:
    """`nearby` is the trial of the paper's networks, where they answer for the trained places."""
    stretches = _trials(pairs, stretch_folds(pairs), fit)
    random = _trials(pairs, random_folds(pairs, seed), fit)
    roads = [_trials(pairs, road_folds(pairs), fit)[Basis.CONDITION]] if np.ptp(pairs.road) else []
    evidence: Evidence = {
        Basis.CONDITION: [*roads, stretches[Basis.CONDITION], random[Basis.CONDITION]],
        Basis.DIRECTION: [stretches[Basis.DIRECTION]],
        Basis.TREND: [stretches[Basis.NEARBY]],
        Basis.NEARBY: [nearby or random[Basis.NEARBY]],
    }
    served = {
        STRETCHES: stretches[Basis.TREND if nearby else Basis.NEARBY],
        RANDOM_ROWS: evidence[Basis.NEARBY][0],
        CONDITION_ALONE: evidence[Basis.CONDITION][0],
    }
    measured = levels_of(pairs.measured, pairs.indices)
    return Validation(
        {name: _held_out(pairs, trial, evidence, measured) for name, trial in served.items()},
        calibrate(evidence, measured, np.ones(pairs.size, np.bool_)),
        _no_better_than_mean(pairs, evidence),
    )


def _trials(pairs: Pairs, folds: Codes, fit: Callable[[Pairs], LaneModel]) -> dict[Basis, Trial]:
    """Predict each fold from the others, once for each basis with nothing beyond that basis allowed."""
    shape = pairs.measured.shape
    trials = {most: Trial(folds, np.zeros(shape, np.intp), np.full(shape, np.nan)) for most in Basis}
    for fold in np.unique(folds) if np.ptp(folds) else ():
        model, unseen = fit(pairs.take(folds != fold)), pairs.take(folds == fold)
        basis = model.basis(unseen)
        for most, trial in trials.items():
            trial.basis[folds == fold] = allowed = np.minimum(basis, most)
            trial.levels[folds == fold] = model.levels(unseen, allowed)
    return trials


def _held_out(pairs: Pairs, trial: Trial, evidence: Evidence, measured: Floats) -> HeldOut:
    ends = np.empty((2, *measured.shape))
    for fold in np.unique(trial.folds):
        rows = trial.folds == fold
        ends[:, rows] = calibrate(evidence, measured, ~rows).ends(trial.levels[rows], trial.basis[rows])
    return HeldOut(trial.folds, *(values_of(levels, pairs.indices) for levels in (trial.levels, *ends)))


def _no_better_than_mean(pairs: Pairs, evidence: Evidence) -> dict[str, list[list[str]]]:
    """By basis and lane. A basis that was too seldom tried takes the finding of the next lesser."""
    weak: dict[str, list[list[str]]] = {name: [[] for _ in pairs.lanes] for name in BASIS_NAMES}
    for column, (target, measured) in enumerate(zip(pairs.targets, pairs.measured.T, strict=True)):
        useful = False
        for basis in Basis:
            if found := witnesses(evidence, basis, column, ~np.isnan(measured)):
                predicted = values_of(found.levels, (target.name,))
                useful = score(measured[found.rows], predicted).r2 >= LEAST_USEFUL_R2
            if not useful:
                weak[BASIS_NAMES[basis]][pairs.lanes.index(target.lane)].append(target.name)
    return weak
