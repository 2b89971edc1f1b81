"""What limits would have saved and missed, judged on held-out predictions and the plan that they give."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pavecast.columns import Mask
from pavecast.history.places import CARRIAGEWAY_M, carriageway_numbers, metres
from pavecast.jobs.lanes.options import LanesOptions, fails, judge
from pavecast.network.runs import RunRules, merged_runs
from pavecast_training.lanes.pairing import PairedLanes
from pavecast_training.lanes.validation import HeldOut

USUAL_RULES = LanesOptions().run_rules
NO_MERGING = RunRules(0, 0)


class Screening(NamedTuple):
    """A section of a lane is missed if it fails a limit, was passed, and lies in no run of the plan."""

    lane_km: float
    saved_percent: float
    runs: int
    failing_sections: int
    missed_sections: int
    wrongly_failed_sections: int


def screen(
    pairs: PairedLanes, held_out: HeldOut, limits: Mapping[str, float], rules: RunRules = USUAL_RULES
) -> Screening:
    shape = (pairs.size, len(pairs.lanes), len(pairs.indices))
    tested = np.ones(shape[:2], np.bool_)
    unsure, condemned, failing = np.zeros((3, *shape[:2]), np.bool_)
    for index, limit in limits.items():
        measured, low, high = (
            values.reshape(shape)[:, :, pairs.indices.index(index)]
            for values in (pairs.measured, held_out.low, held_out.high)
        )
        straddles, beyond = judge(index, low, high, limit)
        tested &= ~np.isnan(measured + low)
        unsure |= straddles
        condemned |= beyond
        failing |= fails(index, measured, limit)
    driven, runs = _driven(pairs, unsure, rules)
    skipped = tested & ~driven
    lane_km = float(pairs.length_km @ tested.sum(axis=1))
    return Screening(
        lane_km,
        100 * float(pairs.length_km @ skipped.sum(axis=1)) / lane_km if lane_km else 0.0,
        runs,
        int(np.sum(tested & failing)),
        int(np.sum(skipped & failing & ~condemned)),
        int(np.sum(skipped & condemned & ~failing)),
    )


def _driven(pairs: PairedLanes, needed: Mask, rules: RunRules) -> tuple[Mask, int]:
    """The lane sections in a run, and the number of runs. Each survey of a road gets a plan of its own."""
    carriageway = carriageway_numbers(pairs.survey * len(pairs.roads) + pairs.road, pairs.direction)
    start_m = carriageway * CARRIAGEWAY_M + metres(pairs.chainage_km)
    order = np.argsort(start_m)
    start_m = start_m[order]
    end_m = np.minimum(start_m + metres(pairs.length_km[order]), np.append(start_m[1:], 2**62))
    runs = [merged_runs(start_m, end_m, lane[order], rules) for lane in needed.T]
    driven = np.empty_like(needed)
    driven[order] = np.column_stack([own.covered(pairs.size) for own in runs])
    return driven, sum(own.first.size for own in runs)
