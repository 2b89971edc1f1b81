"""Learns the condition that works leave, given the condition that they found."""

import numpy as np

from pavecast.columns import Codes, Floats, Mask
from pavecast.jobs.forecast.part import WearAfterWorks
from pavecast_training.growth.series import Series
from pavecast_training.growth.spread_fit import usual_wear

_NEW_SURFACE_YEARS = 1.5
_OLDEST_SURVEY_BEFORE_YEARS = 4.0
_LEAST_SECTIONS = 5
_SMOOTHEST_SHARE = 0.2
# The power is drawn towards 0 as if by this many more works that showed none.
_WORKS_OF_THE_PRIOR = 20


def wear_after_works(series: Series, age_years: Floats, detected_works: Mask) -> WearAfterWorks:
    """A line in logarithms, through the surveys on either side of works, recorded or detected.

    With too few, the level is that of the new surfaces, or else of the best readings, whatever came before.
    """
    is_new = age_years <= _NEW_SURFACE_YEARS
    follows = np.diff(series.section, prepend=-1) == 0
    is_soon = np.diff(series.clock_years, prepend=np.nan) <= _OLDEST_SURVEY_BEFORE_YEARS
    after = np.flatnonzero(follows & is_soon & (detected_works | (series.periods.starts & is_new)))
    if _section_count(series, after) < _LEAST_SECTIONS:
        if _section_count(series, np.flatnonzero(is_new)) < _LEAST_SECTIONS:
            is_new = series.wear <= np.quantile(series.wear, _SMOOTHEST_SHARE)
        usual = usual_wear(series.wear[is_new])
        return WearAfterWorks(**usual.model_dump(), before_wear=usual.wear, power=0.0)

    before_wear = float(np.median(series.wear[after - 1]))
    ratios, logs = series.wear[after - 1] / before_wear, np.log(series.wear[after])
    spread = np.log(ratios) - np.log(ratios).mean()
    slope = spread @ logs / max(spread @ spread, 1e-12)
    power = float(np.clip(slope * after.size / (after.size + _WORKS_OF_THE_PRIOR), 0.0, 1.0))
    usual = usual_wear(series.wear[after] / ratios**power)
    return WearAfterWorks(**usual.model_dump(), before_wear=before_wear, power=power)


def _section_count(series: Series, rows: Codes) -> int:
    return np.unique(series.section[rows]).size
