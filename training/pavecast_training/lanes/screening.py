"""What limits would have saved and missed, judged on held-out predictions."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pavecast.jobs.lanes import fails, judge
from pavecast_training.lanes.pairing import Pairs
from pavecast_training.lanes.validation import HeldOut


class Screening(NamedTuple):
    """A section of a lane is missed if it fails a limit, and its intervals said that it passes them all."""

    lane_km: float
    skipped_percent: float
    failing_sections: int
    missed_sections: int
    wrongly_failed_sections: int


def screen(pairs: Pairs, held_out: HeldOut, limits: Mapping[str, float]) -> Screening:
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
    skipped = tested & ~unsure
    lane_km = float(pairs.length_km @ tested.sum(axis=1))
    return Screening(
        lane_km,
        100 * float(pairs.length_km @ skipped.sum(axis=1)) / lane_km if lane_km else 0.0,
        int(np.sum(tested & failing)),
        int(np.sum(skipped & failing & ~condemned)),
        int(np.sum(skipped & condemned & ~failing)),
    )
