"""The default method: a rising ANFIS, chosen and scored on groups of sections that it has not seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice, product
from math import prod
from typing import NamedTuple

import numpy as np

from pavecast.bundles.card import ScoreRow
from pavecast.columns import Codes, Floats, Labels
from pavecast.errors import InputError
from pavecast.fields import IRI_MIN_M_KM
from pavecast.fuzzy.descriptor import Descriptor, Feed
from pavecast.fuzzy.system import Shape
from pavecast.jobs.traffic import DAYS_A_YEAR
from pavecast_training.anfis.grid import Grid
from pavecast_training.anfis.learning import Rows
from pavecast_training.roughness.feeds import fed, fed_ends, runner_of
from pavecast_training.roughness.fitted import FittedSurface, Progress, held_feed, servable
from pavecast_training.roughness.folds import fold_numbers
from pavecast_training.roughness.intervals import calibrate
from pavecast_training.roughness.rising import Epoch, rising_epochs
from pavecast_training.roughness.scores import regression, regression_at, scores, slope_on_age_alone
from pavecast_training.roughness.structure import Pins, full_grid, grid_name, that_fit
from pavecast_training.roughness.surveys import Surveys

_GRIDS = ((2, 2), (3, 1), (3, 2), (3, 3), (4, 2))
_SHAPES: tuple[Shape, ...] = ("trimf", "gaussmf")
_EPOCHS, _MOST_EPOCHS = 25, 200
_MOST_SEARCHED_RULES = 36
# Each year IRI rises by at least this share of the surveys' mean, and this share of their usual yearly rise.
_LEAST_GROWTH, _LEAST_PACE = 0.002, 0.25
# On data that is all noise, the pull towards a line counts as this share of one group's surveys.
_SHRINKAGE = 0.1
_LARGE_GAIN = 0.2


@dataclass(frozen=True)
class Candidate:
    """A `plain` one is a regression, or starts as one, and wins unless another is clearly better."""

    counts: tuple[int, ...]
    shape: Shape = "trimf"
    load_column: str = "annual_esal"
    log_load: bool = False
    epochs: int = 1
    plain: bool = False

    @property
    def name(self) -> str:
        return "line" if prod(self.counts) == 1 else f"{grid_name(self.counts)} {self.shape}"

    @property
    def load(self) -> str:
        return "log " * self.log_load + ("yearly" if self.load_column == "annual_esal" else "cumulative")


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
        notes=[],
    )


def default_candidates(surveys: Surveys, pins: Pins) -> list[Candidate]:
    """The structures to choose from. Pinning a grid or a shape leaves out the regressions."""
    if pins.membership == "gbellmf" or pins.order == "constant" or pins.learning == "backprop":
        raise InputError(
            "gbellmf, constant outputs and back-propagation can give a curve that falls with age, so the "
            "default method has none of them; add --paper to use them"
        )
    if (pins.epochs or 0) > _MOST_EPOCHS:
        raise InputError(f"--epochs is at most {_MOST_EPOCHS} without --paper")
    grids = [
        full_grid(grid, surveys, "annual_esal", for_extras)
        for grid, for_extras in product([pins.grid] if pins.grid else _GRIDS, (1, 2))
    ]
    searched = [grid for grid in grids if prod(grid) <= _MOST_SEARCHED_RULES] or grids[:1]
    fuzzy = [
        Candidate(grid, shape, log_load=log_load, epochs=pins.epochs or _EPOCHS)
        for grid in that_fit(searched, surveys.surface, surveys.iri.size // 2)
        for shape in ([pins.membership] if pins.membership else _SHAPES)
        for log_load in (False, True)
    ]
    if pins.grid or pins.membership:
        return fuzzy
    no_sets, by_load = (1,) * len(grids[0]), full_grid((1, 3), surveys, "cumulative_esal", 1)
    return [
        Candidate(no_sets, load_column="cumulative_esal", plain=True),
        Candidate(no_sets, plain=True),
        # Two triangles on each of age and load start as a line whose slope depends on the load.
        replace(fuzzy[0], plain=True),
        *fuzzy[1:],
        # Sets on the cumulative load alone, which may only raise the result, as that load grows with age.
        *(Candidate(by_load, "trimf", "cumulative_esal", log, fuzzy[0].epochs) for log in (False, True)),
    ]


def _choose(surveys: Surveys, candidates: Sequence[Candidate], seed: int, tick: Callable[[], None]) -> Choice:
    folds = fold_numbers(surveys.groups.codes, seed + 1)
    trials = []
    for candidate in candidates:
        if _is_possible(surveys, candidate):
            trials.append(_cross_validate(surveys, candidate, folds))
        tick()
    squares = np.array([(trial.predicted - surveys.iri) ** 2 for trial in trials])
    ranked = np.argsort(squares.sum(axis=1), kind="stable").tolist()
    best, plain = ranked[0], next((place for place in ranked if trials[place].candidate.plain), ranked[0])
    groups = np.unique(surveys.groups.codes, return_inverse=True)[1]
    gains = np.bincount(groups, squares[plain] - squares[best]).astype(np.float64)
    chosen = best if _is_clear_gain(gains, squares[plain].sum()) else plain

    trial = trials[chosen]
    interval = calibrate(surveys.iri, trial.predicted.clip(IRI_MIN_M_KM), gains.size)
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


def _is_possible(surveys: Surveys, candidate: Candidate) -> bool:
    """A line that slopes down with load would fall with age, and is no longer the best line once levelled."""
    column = candidate.load_column
    is_line = candidate.plain and candidate.name == "line"
    return not is_line or regression(surveys, column)[0].get(column, 0) >= 0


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
    feeds, grid = _feeds(training, candidate), Grid(candidate.shape, candidate.counts)
    x = fed(feeds, training.columns)
    others = fed(feeds, unseen.columns) if unseen else x[:, :0]
    unexplained = np.var(training.iri - regression_at(training, training)) / (np.var(training.iri) or 1)
    shrinkage = _SHRINKAGE * float(unexplained) * training.iri.size / training.group_count
    least_slope = max(_LEAST_GROWTH * float(training.iri.mean()), _LEAST_PACE * slope_on_age_alone(training))
    learning = rising_epochs(grid, Rows(x, training.iri), others, fed_ends(feeds), least_slope, shrinkage)
    return feeds, grid, list(islice(learning, epochs))


def _feeds(training: Surveys, candidate: Candidate) -> list[Feed]:
    load, first_day = candidate.load_column, 1 / DAYS_A_YEAR
    held = {name: training.span(name) for name in ("age_years", load, *training.extras)}
    if candidate.counts[1] == 1:
        # Loads have a long tail, and a slope can be trusted some way along it.
        held[load] = (0.0, 2 * held[load][1])
    # A column that varies by rounding alone must not be learned from.
    held |= {name: (training.span(name)[0],) * 2 for name in held if not training.varies(name)}
    # The first day is flat: a cumulative load tells the yearly one only after it.
    held["age_years"] = (first_day, max(held["age_years"][1], 2 * first_day))
    feeds = [
        held_feed(name, training.span(name)).model_copy(update={"held": span}) for name, span in held.items()
    ]
    if candidate.log_load:
        # The offset stops a few near-empty roads from taking up most of the scale.
        light = max(round(float(np.median(training.columns[load])) / 10), 1)
        feeds[1] = feeds[1].model_copy(update={"log": True, "offset": float(light)})
    return feeds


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
