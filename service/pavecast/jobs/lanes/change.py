"""A lane now, from its own last value, the time since, and how the surveyed lane has changed.

A stated prior gives a first answer. Where repeat surveys were trained on, networks correct its median and
replace its interval. All of it is in signed levels, in which greater is worse.
"""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from pavecast.bundles.runtime import Graph
from pavecast.columns import Codes, Floats, Mask
from pavecast.history.tracking import WORKS_FALL_SHARE
from pavecast.jobs.lanes.part import CHANGE_OUTPUTS
from pavecast.jobs.lanes.scales import SCALES, levels_of, values_of, worse_signs

# Of the surveyed lane's unusual change, this share is the road's, and the rest is that lane's own or noise.
_SHARED_CHANGE = 0.5
_DOUBT_OF_CHANGE = 0.25
_WIDENING_WITHOUT_CHANGE = 1.3


class LaneCases(NamedTuple):
    """A row for each lane of a section, and a column for each index. `then` is NaN where it is not known."""

    last: Floats
    then: Floats
    now: Floats
    years: Floats
    # Whether the surveyed lane improved as it does after works, with one column for all the indices.
    shows_works: Mask

    @classmethod
    def of(cls, indices: tuple[str, ...], last: Floats, then: Floats, now: Floats, years: Floats) -> Self:
        """From the lane's last values, and the surveyed lane's at that time and now."""
        signs = worse_signs(indices)
        least_gain = np.maximum(
            [SCALES[index].works_gain for index in indices], WORKS_FALL_SHARE * then * signs
        )
        shows_works = ((then - now) * signs > least_gain).any(axis=1, keepdims=True)
        last, then, now = (levels_of(values, indices) * signs for values in (last, then, now))
        return cls(last, then, now, years, np.asarray(shows_works))

    def features(self, column: int, index: str) -> Floats:
        """The networks' inputs. Small differences are the commonest, so they also come squashed."""
        last, then = self.last[:, column], self.then[:, column]
        differences = np.column_stack([last - then, self.now[:, column] - then])
        return np.column_stack(
            [last, differences, np.tanh(differences / SCALES[index].spread), self.shows_works]
        )

    def take(self, rows: Mask) -> LaneCases:
        last, then, now, years, shows_works = self
        return LaneCases(last[rows], then[rows], now[rows], years[rows], shows_works[rows])


class Prior(NamedTuple):
    """The median, and the distances from it to the interval's ends.

    Those ends must also reach `best` and `worst`, which allow for works and for none.
    """

    median: Floats
    better: Floats
    worse: Floats
    best: Floats
    worst: Floats


def prior_of(indices: tuple[str, ...], cases: LaneCases) -> Prior:
    last, then, now, years, shows_works = cases
    worsening, spread = np.transpose(
        [(SCALES[index].yearly_worsening, SCALES[index].spread) for index in indices]
    )
    untouched = last + worsening * years
    renewed = np.minimum(now, untouched)
    is_blind = np.isnan(then)
    unusual = np.where(is_blind | shows_works, 0.0, now - then - worsening * years)
    spread = spread * np.where(is_blind, _WIDENING_WITHOUT_CHANGE, 1.0)
    doubt = _DOUBT_OF_CHANGE * np.abs(unusual)
    worse = spread * np.sqrt(0.4 + 0.45 * years) + doubt
    # This side opens faster, as works that nobody recorded grow likelier with each year.
    better = spread * (0.45 + 0.6 * years) + doubt
    return Prior(
        np.where(shows_works, renewed, untouched + _SHARED_CHANGE * unusual),
        better,
        worse,
        np.where(shows_works | is_blind, renewed - spread, np.inf),
        np.where(shows_works, untouched + worse, -np.inf),
    )


def predict_from_previous(
    indices: tuple[str, ...], graphs: Mapping[str, Graph], cases: LaneCases, lane_positions: Codes
) -> Floats:
    """The prediction, the low end and the high end, each with the cases' shape."""
    median, better, worse, best, worst = prior_of(indices, cases)
    for column, index in enumerate(indices):
        if index in graphs and (rows := ~np.isnan(cases.last[:, column] + cases.then[:, column])).any():
            inputs = {
                "features": cases.features(column, index)[rows],
                "years": cases.years[rows, column],
                "lane": lane_positions[rows].astype(np.int64),
            }
            shift, better[rows, column], worse[rows, column] = graphs[index].run(inputs, CHANGE_OUTPUTS)
            median[rows, column] += shift
    signs = worse_signs(indices)
    ends = np.array([np.minimum(median - better, best), np.maximum(median + worse, worst)]) * signs
    return values_of(np.array([median * signs, ends.min(axis=0), ends.max(axis=0)]), indices)
