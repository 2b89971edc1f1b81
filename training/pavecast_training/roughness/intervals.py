"""90% intervals from the errors on rows that a model was not fitted to."""

import numpy as np

from pavecast.columns import Floats
from pavecast.fuzzy.descriptor import Interval, Limit

_TAIL = 0.05


def fit_interval(measured: Floats, predicted: Floats, groups: int) -> Interval:
    """Errors that grow with the prediction, or errors of one size: whichever scores better."""
    # A few groups show less of the spread than the next one will, so their tails are taken further out.
    tail = _TAIL * groups / (groups + 5)
    ratios, gaps = (
        np.quantile(errors, [tail, 1 - tail], method="weibull").tolist()
        for errors in (measured / predicted, measured - predicted)
    )
    choices = (
        Interval(low=Limit(factor=min(ratios[0], 1)), high=Limit(factor=max(ratios[1], 1))),
        Interval(low=Limit(offset=min(gaps[0], 0)), high=Limit(offset=max(gaps[1], 0))),
    )
    return min(choices, key=lambda interval: _interval_score(interval, measured, predicted))


def _interval_score(interval: Interval, measured: Floats, predicted: Floats) -> float:
    """Width plus a charge for each miss (Gneiting and Raftery, 2007)."""
    low, high = (end.factor * predicted + end.offset for end in (interval.low, interval.high))
    return float(np.mean(high - low + np.abs(measured - measured.clip(low, high)) / _TAIL))
