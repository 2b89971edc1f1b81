"""90% intervals from held-out errors: one calibration for each target and basis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pavecast.columns import Codes, Floats, Mask
from pavecast.jobs.lanes.part import Basis

_TAIL = 0.05
_FEWEST_ERRORS = 20
LEAST_SPREAD = 0.25
# The rows of a stretch err together, and a handful of stretches understates how far off the next can be.
# So the error that a fold's rows share is enlarged by this part, about what Student's t asks of five.
_FOLD_ALLOWANCE = 0.5
# Stretches also differ in how large their errors are. The interval grows by that same part of their
# relative standard deviation, counted up to this much.
_MOST_FOLD_VARIATION = 0.3
# Knowing less of a place must widen its interval, whatever a small sample says.
_LEAST_WIDENING = {Basis.TREND: 1.02, Basis.DIRECTION: 1.0, Basis.CONDITION: 1.1}


@dataclass(frozen=True)
class LaneTrial:
    """Levels predicted for rows that the model had not seen; NaN where there was no prediction."""

    folds: Codes
    basis: Codes
    levels: Floats


# For each basis, the trials that stand for its use, best first.
Evidence = Mapping[Basis, Sequence[LaneTrial]]


@dataclass(frozen=True)
class Intervals:
    """An end lies at level + multiple * spread. The spread is a line in the level, between two bounds.

    The spread follows the level because a lane beside a cracked one is far less certain than one beside a
    sound one. `multiples` has the shape [low and high, basis, target].
    """

    intercept: Floats
    slope: Floats
    ceiling: Floats
    multiples: Floats

    def spread(self, levels: Floats) -> Floats:
        return np.clip(self.intercept + self.slope * levels, LEAST_SPREAD, self.ceiling)

    def ends(self, levels: Floats, basis: Codes) -> Floats:
        return levels + self.multiples[:, basis, np.arange(basis.shape[1])] * self.spread(levels)


class HeldOutLevels(NamedTuple):
    """The rows of a trial that count for one target and basis, with their predictions."""

    rows: Mask
    levels: Floats
    folds: Codes


def held_out_levels(evidence: Evidence, basis: Basis, target: int, rows: Mask) -> HeldOutLevels | None:
    """From the best trial that has enough of `rows` on this basis."""
    for trial in evidence[basis]:
        found = rows & (trial.basis[:, target] == basis) & ~np.isnan(trial.levels[:, target])
        if np.count_nonzero(found) >= _FEWEST_ERRORS:
            return HeldOutLevels(found, trial.levels[found, target], trial.folds[found])
    return None


def fit_intervals(evidence: Evidence, measured_levels: Floats, rows: Mask) -> Intervals:
    """From the errors in `rows` alone. A basis with too few of them takes the interval of the next lesser."""
    targets = measured_levels.shape[1]
    lines, multiples = np.full((3, targets), np.nan), np.full((2, len(Basis), targets), np.nan)
    for target, measured in enumerate(measured_levels.T):
        usable = rows & ~np.isnan(measured)
        seen = {
            basis: found for basis in Basis if (found := held_out_levels(evidence, basis, target, usable))
        }
        if not seen:
            continue
        intercept, slope, ceiling = lines[:, target] = _spread_line(measured, list(seen.values()))
        ends = multiples[:, :, target].T
        for basis in Basis:
            found = seen[max((one for one in seen if one <= basis), default=min(seen))]
            spread = np.clip(intercept + slope * found.levels, LEAST_SPREAD, ceiling)
            ends[basis] = _multiples((measured[found.rows] - found.levels) / spread, found.folds)
        for basis, widening in _LEAST_WIDENING.items():
            ends[basis] *= max(1, widening * np.ptp(ends[basis + 1]) / np.ptp(ends[basis]))
    return Intervals(lines[0], lines[1], lines[2], multiples)


def _spread_line(measured: Floats, seen: list[HeldOutLevels]) -> tuple[float, float, float]:
    """The size of an error against the level, with each basis's errors brought to a mean size of 1."""
    errors = [np.abs(measured[found.rows] - found.levels) + 1e-9 for found in seen]
    sizes = np.concatenate([one / one.mean() for one in errors])
    levels = np.concatenate([found.levels for found in seen])
    centred = levels - levels.mean()
    slope = centred @ sizes / (centred @ centred + 1e-9)
    return 1 - slope * levels.mean(), slope, 1 + np.max(slope * centred)


def _multiples(scores: Floats, folds: Codes) -> tuple[float, float]:
    """Weibull's positions allow for a small sample. The interval always holds the prediction."""
    fold = np.unique(folds, return_inverse=True)[1]
    shared = (np.bincount(fold, scores) / np.bincount(fold))[fold]
    sizes = np.bincount(fold, np.abs(scores)) / np.bincount(fold)
    widening = 1 + _FOLD_ALLOWANCE * min(sizes.std() / (sizes.mean() + 1e-12), _MOST_FOLD_VARIATION)
    # The next stretch is as likely to be off the other way.
    scores = np.concatenate([scores - shared + sign * (1 + _FOLD_ALLOWANCE) * shared for sign in (1, -1)])
    low, high = widening * np.quantile(scores, [_TAIL, 1 - _TAIL], method="weibull")
    return min(low, -1e-9), max(high, 1e-9)
