"""The default method: a rising ANFIS, chosen and scored on groups of sections that it has not seen."""

from collections.abc import Callable, Sequence
from itertools import count, islice
from math import prod
from typing import NamedTuple

import numpy as np

from pavecast.bundles.card import ScoreRow
from pavecast.columns import Codes, Floats, Labels
from pavecast.fields import IRI_MIN_M_KM
from pavecast.fuzzy.descriptor import Descriptor, Feed
from pavecast_training.anfis.grid import Grid
from pavecast_training.anfis.learning import Rows
from pavecast_training.roughness.candidates import (
    Candidate,
    default_candidates,
    feeds_of,
    never_falls_with_load,
)
from pavecast_training.roughness.feeds import fed, fed_ends, runner_of
from pavecast_training.roughness.fitted import FittedSurface, Progress, servable
from pavecast_training.roughness.folds import fold_numbers
from pavecast_training.roughness.intervals import fit_interval
from pavecast_training.roughness.rising import Epoch, rising_epochs
from pavecast_training.roughness.scores import regression_at, scores, slope_on_age_alone
from pavecast_training.roughness.structure import Pins
from pavecast_training.roughness.surveys import Surveys

# Each year IRI rises by at least this share of the surveys' mean, and this share of their usual yearly rise.
_LEAST_GROWTH, _LEAST_PACE = 0.002, 0.25
# On data that is all noise, the pull towards a line counts as this share of one group's surveys.
_SHRINKAGE = 0.1
_LARGE_GAIN = 0.2
_FEW_GROUPS = 10


class Trial(NamedTuple):
    """A candidate under cross-validation. `predicted` is from its best epoch, for rows held out."""

    candidate: Candidate
    training_rmse: Floats
    checking_rmse: Floats
    best_epoch: int
    predicted: Floats


class Choice(NamedTuple):
    trials: list[Trial]
    chosen: int
    untrained: Descriptor
    descriptor: Descriptor


def fit_default(surveys: Surveys, pins: Pins, seed: int, progress: Progress) -> FittedSurface:
    """Choose on all the rows. For the scores, make the whole choice again without each fold."""
    candidates = default_candidates(surveys, pins)
    folds = fold_numbers(surveys.groups.codes, seed)
    fold_count, trials_done = int(folds.max()) + 1, count(1)

    def tick() -> None:
        progress(next(trials_done) / (len(candidates) * (fold_count + 1)))

    iri, low, high, line, mean = np.empty((5, folds.size))
    for fold in range(fold_count):
        rows = folds == fold
        training, unseen = surveys.take(~rows), surveys.take(rows)
        descriptor = _choose(training, candidates, seed, tick).descriptor
        iri[rows], low[rows], high[rows] = runner_of(descriptor).run(unseen.columns)
        line[rows], mean[rows] = regression_at(training, unseen), training.iri.mean()
    covered = round(100 * float(np.mean((low <= surveys.iri) & (surveys.iri <= high))), 1)

    choice = _choose(surveys, candidates, seed, tick)
    trial = choice.trials[choice.chosen]
    return FittedSurface(
        surveys=surveys,
        descriptor=choice.descriptor,
        untrained=choice.untrained,
        structure=f"{trial.candidate.name} on {trial.candidate.load} load",
        search=list(map(_search_row, choice.trials)),
        chosen=choice.chosen,
        training_rmse=trial.training_rmse,
        checking_rmse=trial.checking_rmse,
        best_epoch=trial.best_epoch,
        predicted=iri,
        split=Labels(np.zeros(folds.size, np.intp), ["unseen"]),
        scores=[
            {"method": name, **scores(surveys.iri, values), "coverage_percent": coverage}
            for name, values, coverage in (
                ("anfis", iri, covered),
                ("line", line, None),
                ("mean", mean, None),
            )
        ],
        notes=_fold_notes(surveys),
    )


def _fold_notes(surveys: Surveys) -> list[str]:
    kind, groups = surveys.groups.kind, surveys.group_count
    if kind == "row":
        reason = "hold out single rows, as it has under three values of site or id"
    elif groups < _FEW_GROUPS:
        reason = f"rest on only {groups} {kind}s"
    else:
        return []
    return [f"The scores and intervals for {surveys.surface} {reason}. Expect larger errors on other roads."]


def _choose(surveys: Surveys, candidates: Sequence[Candidate], seed: int, tick: Callable[[], None]) -> Choice:
    folds = fold_numbers(surveys.groups.codes, seed + 1)
    trials = []
    for candidate in candidates:
        if never_falls_with_load(surveys, candidate):
            trials.append(_cross_validate(surveys, candidate, folds))
        tick()
    squares = np.array([(trial.predicted - surveys.iri) ** 2 for trial in trials])
    ranked = np.argsort(squares.sum(axis=1), kind="stable").tolist()
    best, plain = ranked[0], next((place for place in ranked if trials[place].candidate.plain), ranked[0])
    groups = np.unique(surveys.groups.codes, return_inverse=True)[1]
    gains = np.bincount(groups, squares[plain] - squares[best]).astype(np.float64)
    chosen = best if _is_clear_gain(gains, squares[plain].sum()) else plain

    trial = trials[chosen]
    interval = fit_interval(surveys.iri, trial.predicted.clip(IRI_MIN_M_KM), gains.size)
    feeds, grid, epochs = _train(surveys, trial.candidate, trial.best_epoch)
    untrained, trained = (
        servable(surveys, feeds, grid, epoch.premises, epoch.consequents, interval)
        for epoch in (epochs[0], epochs[-1])
    )
    return Choice(trials, chosen, untrained, trained)


def _is_clear_gain(gains: Floats, plain_squares: float) -> bool:
    """From each group's fall in squared error. A small lead among twenty structures is often luck."""
    standard_errors = 1 if gains.sum() > _LARGE_GAIN * plain_squares else 2
    return bool(gains.mean() > standard_errors * gains.std(ddof=1) / np.sqrt(gains.size))


def _cross_validate(surveys: Surveys, candidate: Candidate, folds: Codes) -> Trial:
    predicted = np.empty((candidate.epochs, folds.size))
    training_squares = np.zeros(candidate.epochs)
    for fold in range(int(folds.max()) + 1):
        training, rows = surveys.take(folds != fold), folds == fold
        outputs = np.array(
            [one.output for one in _train(training, candidate, candidate.epochs, surveys.take(rows))[2]]
        )
        predicted[:, rows] = outputs[:, training.iri.size :]
        training_squares += ((outputs[:, : training.iri.size] - training.iri) ** 2).sum(axis=1)
    checking_rmse = np.sqrt(((predicted - surveys.iri) ** 2).mean(axis=1))
    best = int(checking_rmse.argmin())
    training_rmse = np.sqrt(training_squares / (folds.size * folds.max()))
    return Trial(candidate, training_rmse, checking_rmse, best + 1, predicted[best].copy())


def _train(
    training: Surveys, candidate: Candidate, epochs: int, unseen: Surveys | None = None
) -> tuple[list[Feed], Grid, list[Epoch]]:
    feeds, grid = feeds_of(training, candidate), Grid(candidate.shape, candidate.counts)
    x = fed(feeds, training.columns)
    others = fed(feeds, unseen.columns) if unseen else x[:, :0]
    unexplained = np.var(training.iri - regression_at(training, training)) / (np.var(training.iri) or 1)
    shrinkage = _SHRINKAGE * float(unexplained) * training.iri.size / training.group_count
    least_slope = max(_LEAST_GROWTH * float(training.iri.mean()), _LEAST_PACE * slope_on_age_alone(training))
    learning = rising_epochs(grid, Rows(x, training.iri), others, fed_ends(feeds), least_slope, shrinkage)
    return feeds, grid, list(islice(learning, epochs))


def _search_row(trial: Trial) -> ScoreRow:
    candidate = trial.candidate
    return {
        "structure": candidate.name,
        "load": candidate.load,
        "rules": prod(candidate.counts),
        "best_epoch": trial.best_epoch,
        "training_rmse": float(trial.training_rmse[trial.best_epoch - 1]),
        "checking_rmse": float(trial.checking_rmse[trial.best_epoch - 1]),
    }
