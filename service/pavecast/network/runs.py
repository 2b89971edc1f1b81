"""Merges the sections that need a survey into runs that a van can drive."""

from typing import NamedTuple

import numpy as np

from pavecast.columns import Codes, Mask


class RunRules(NamedTuple):
    least_run_km: float
    least_gap_km: float


class Runs(NamedTuple):
    """Each run's first and last section."""

    first: Codes
    last: Codes

    def covered(self, sections: int) -> Mask:
        depth = np.bincount(self.first, minlength=sections + 1) - np.bincount(
            self.last + 1, minlength=sections + 1
        )
        return depth[:-1].cumsum() > 0


# Rounded chainages leave slivers between sections that do follow on.
_SLIVER_M = 5


def merged_runs(start_m: Codes, end_m: Codes, needed: Mask, rules: RunRules) -> Runs:
    """The sections are in order along the axis of carriageways, and do not overlap.

    Every needed section ends up in a run. A short run grows to both sides, by whole sections, as far as the
    listed road allows.
    """
    least_run_m, least_gap_m = (
        round(1000 * rules.least_run_km),
        max(round(1000 * rules.least_gap_km), _SLIVER_M),
    )

    def joined(first: Codes, last: Codes) -> Runs:
        last = np.maximum.accumulate(last)
        apart = start_m[first[1:]] - end_m[last[:-1]] >= least_gap_m
        return Runs(first[np.append(True, apart)], last[np.append(apart, True)])

    if not (rows := np.flatnonzero(needed)).size:
        return Runs(rows, rows)
    first, last = joined(rows, rows)
    everything = np.arange(start_m.size)
    roads = joined(everything, everything)
    road = np.searchsorted(roads.first, first, "right") - 1
    road_first, road_last = roads.first[road], roads.last[road]

    lacking_m = (least_run_m - (end_m[last] - start_m[first])).clip(0)
    from_m = np.minimum(start_m[first] - lacking_m // 2, end_m[road_last] - least_run_m)
    first = (np.searchsorted(start_m, from_m, "right") - 1).clip(road_first, first)
    last = np.searchsorted(end_m, start_m[first] + least_run_m).clip(last, road_last)
    return joined(np.minimum.accumulate(first[::-1])[::-1], last)
