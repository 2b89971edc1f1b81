"""A model's curve as local surveys have corrected it: a factor on its rise, as in HDM-4, and on its band."""

from collections.abc import Callable

import numpy as np

from pavecast.columns import Floats
from pavecast.jobs.forecast.part import Calibration
from pavecast.jobs.forecast.spread import shared_sd
from pavecast.jobs.forecast.state import BORROWED, Curve, State
from pavecast.wear import MOST_WEAR

Course = Callable[[State, Floats], Curve]


def calibrated(course: Course, calibration: Calibration) -> Course:
    def corrected(state: State, elapsed_years: Floats) -> Curve:
        return with_calibration(
            from_the_start(course, state, elapsed_years), state, elapsed_years, calibration
        )

    return corrected


def from_the_start(course: Course, state: State, elapsed_years: Floats) -> Curve:
    """With one more time, 0, before the others."""
    return course(state, np.pad(elapsed_years, ((0, 0), (1, 0))))


def with_calibration(whole: Curve, state: State, elapsed_years: Floats, calibration: Calibration) -> Curve:
    """`whole` is the parent's curve `from_the_start`."""
    first, parent = whole.wear[:, :1], Curve(*(values[:, 1:] for values in whole.arrays))
    is_measured = ~np.isnan(level := state.past.level_wear[:, None])
    start = np.where(is_measured, level, first)
    wear = np.minimum(start + calibration.rate_factor * (parent.wear - first), MOST_WEAR)
    has_passed = elapsed_years > 0
    below, above = (
        np.where(has_passed & is_measured, np.hypot(factor * width, calibration.added_noise), width)
        for factor, width in (
            (calibration.below_factor, parent.below),
            (calibration.above_factor, parent.above),
        )
    )
    shared = np.where(
        is_measured, shared_sd(calibration.shared, elapsed_years, np.log(wear / start)), parent.shared
    )
    flags = np.where(is_measured & calibration.has_band, parent.flags & ~BORROWED, parent.flags)
    return Curve(wear, below, above, shared, flags)
