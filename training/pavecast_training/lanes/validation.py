"""Scores the model on rows that it has not seen, as the service would answer them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pavecast.bundles.runtime import Graph
from pavecast.columns import Codes, Floats
from pavecast.jobs.lanes.part import BASIS_NAMES, GRAPH_OUTPUTS, Basis
from pavecast.jobs.lanes.scales import levels_of, values_of
from pavecast_training.export.lanes_graph import coordinates_of, lanes_graph
from pavecast_training.lanes.default import LaneModel
from pavecast_training.lanes.folds import random_folds, road_folds, stretch_folds
from pavecast_training.lanes.intervals import Evidence, Intervals, LaneTrial, fit_intervals, held_out_levels
from pavecast_training.lanes.pairing import PairedLanes
from pavecast_training.lanes.paper import PaperFit
from pavecast_training.lanes.scores import score

STRETCHES, RANDOM_ROWS, CONDITION_ALONE = "unseen stretches", "random rows", "condition alone"
PAST_THE_ENDS = "past the ends"
# An index that explains less of the variance than this is reported as no better than its mean.
LEAST_USEFUL_R2 = 0.05


@dataclass(frozen=True)
class HeldOut:
    """An exported graph's answers, in the indices' own units. No fold took part in its own intervals."""

    folds: Codes
    predicted: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Validation:
    settings: dict[str, HeldOut]
    intervals: Intervals
    no_better_than_mean: dict[str, list[list[str]]]


@dataclass(frozen=True)
class _FoldModels:
    """For each fold, the rows that its model was fitted to, and that model."""

    folds: Codes
    models: dict[int, tuple[PairedLanes, LaneModel]]

    def trial(self, pairs: PairedLanes, most: Basis = Basis.NEARBY) -> LaneTrial:
        """Each fold as predicted from the others, with nothing beyond that basis allowed."""
        shape = pairs.measured.shape
        trial = LaneTrial(self.folds, np.zeros(shape, np.intp), np.full(shape, np.nan))
        for fold, (_, model) in self.models.items():
            unseen = pairs.take(self.folds == fold)
            trial.basis[self.folds == fold] = allowed = np.minimum(model.basis(unseen), most)
            trial.levels[self.folds == fold] = model.levels(unseen, allowed)
        return trial


def validate(
    pairs: PairedLanes,
    fit: Callable[[PairedLanes], LaneModel],
    whole: LaneModel,
    seed: int,
    paper: PaperFit | None,
) -> Validation:
    """`whole` is fitted to all the rows. The paper's networks, if given, answer for the trained places."""

    def fitted(folds: Codes) -> _FoldModels:
        seen = {fold: pairs.take(folds != fold) for fold in np.unique(folds).tolist()}
        return _FoldModels(folds, {fold: (rows, fit(rows)) for fold, rows in seen.items() if rows.size})

    stretches, halves = fitted(stretch_folds(pairs)), fitted(stretch_folds(pairs, 2))
    random = fitted(random_folds(pairs, seed))
    roads = [fitted(road_folds(pairs))] if np.ptp(pairs.road) else []
    nearby = paper.trial(pairs, seed) if paper else random.trial(pairs)
    evidence: Evidence = {
        Basis.CONDITION: [models.trial(pairs, Basis.CONDITION) for models in (*roads, stretches, random)],
        Basis.DIRECTION: [replace(halves.trial(pairs, Basis.DIRECTION), folds=stretches.folds)],
        Basis.TREND: [stretches.trial(pairs, Basis.TREND)],
        Basis.NEARBY: [nearby],
    }
    measured = levels_of(pairs.measured, pairs.indices)

    def held_out(models: _FoldModels, placed: bool = True, networks: PaperFit | None = None) -> HeldOut:
        found = np.full((3, *measured.shape), np.nan)
        for fold, (seen, model) in models.models.items():
            rows = models.folds == fold
            intervals = fit_intervals(evidence, measured, ~rows)
            if paper and not networks:
                # The intervals for trained places are the networks', and here the regression answers.
                intervals.multiples[:, Basis.NEARBY] = intervals.multiples[:, Basis.TREND]
            found[:, rows] = served(seen, model, intervals, networks, pairs.take(rows), placed)
        if networks:
            found[:, networks.training] = np.nan
        return HeldOut(models.folds, *found)

    test_rows = _FoldModels(nearby.folds, dict.fromkeys(np.unique(nearby.folds).tolist(), (pairs, whole)))
    return Validation(
        {
            STRETCHES: held_out(stretches),
            PAST_THE_ENDS: held_out(halves),
            RANDOM_ROWS: held_out(test_rows, networks=paper) if paper else held_out(random),
            CONDITION_ALONE: held_out(roads[0] if roads else stretches, placed=False),
        },
        fit_intervals(evidence, measured, np.ones(pairs.size, np.bool_)),
        _no_better_than_mean(pairs, evidence),
    )


def served(
    seen: PairedLanes,
    model: LaneModel,
    intervals: Intervals,
    paper: PaperFit | None,
    unseen: PairedLanes,
    placed: bool = True,
) -> Floats:
    """The exported graph's prediction, low end and high end for each target."""
    # A target that the fold had no rows of borrows another's fit to fill the graph, and gets no prediction.
    is_fitted = [fit is not None for fit in model.fits]
    fits = [fit or model.fits[is_fitted.index(True)] for fit in model.fits]
    graph = Graph(lanes_graph(seen, LaneModel(model.scaling, fits), intervals, paper))
    inputs = {
        "road": unseen.road.astype(np.float64) if placed else np.full(unseen.size, -1.0),
        **{name: getattr(unseen, name) for name in ("direction", "chainage_km", *coordinates_of(paper))},
        **dict(zip(unseen.indices, unseen.surveyed.T.copy(), strict=True)),
    }
    predicted = graph.run(inputs, GRAPH_OUTPUTS[:1])[0].reshape(len(unseen.indices), 3, unseen.size, -1)
    found: Floats = predicted.transpose(1, 2, 3, 0).reshape(3, unseen.size, -1)
    found[1:, :, np.isnan(intervals.multiples).any(axis=(0, 1))] = np.nan
    return np.where(is_fitted, found, np.nan)


def _no_better_than_mean(pairs: PairedLanes, evidence: Evidence) -> dict[str, list[list[str]]]:
    """By basis and lane. A basis that was too seldom tried takes the finding of the next lesser."""
    weak: dict[str, list[list[str]]] = {name: [[] for _ in pairs.lanes] for name in BASIS_NAMES}
    for column, (target, measured) in enumerate(zip(pairs.targets, pairs.measured.T, strict=True)):
        useful = False
        for basis in Basis:
            if found := held_out_levels(evidence, basis, column, ~np.isnan(measured)):
                predicted = values_of(found.levels, (target.name,))
                useful = score(measured[found.rows], predicted).r2 >= LEAST_USEFUL_R2
            if not useful:
                weak[BASIS_NAMES[basis]][pairs.lanes.index(target.lane)].append(target.name)
    return weak
