"""Keeps a family's forecast from getting smoother as traffic rises.

A family is fitted across roads, and busier roads are built stronger, so it can fall with load. One road
cannot. The forecast is therefore worked out on a fixed ladder of loads too, and held between the roughest
result on the rungs under the section's own load and the roughest up to the next rung. Where the family
rises with load, that changes nothing.
"""

from collections.abc import Callable

import numpy as np

from pavecast.columns import Codes, Floats

_POINTS_A_CALL = 2**17


def never_smoother(
    own: Floats, traffic: Floats, rungs: Floats, at: Callable[[Codes, Floats], Floats]
) -> Floats:
    """`own` is [sections, times] at each section's `traffic`, which is at least the first rung.

    `at(rows, traffic)` gives the same for those rows at another traffic. NaN is no answer.
    """
    under = np.minimum(rungs.searchsorted(traffic, "right") - 1, rungs.size - 2)
    count = int(under.max(initial=0)) + 2
    held = np.empty_like(own)
    step = max(1, _POINTS_A_CALL // (count * own.shape[1]))
    for start in range(0, traffic.size, step):
        rows = np.arange(start, min(start + step, traffic.size))
        ladder = at(rows.repeat(count), np.tile(rungs[:count], rows.size)).reshape(rows.size, count, -1)
        roughest = np.fmax.accumulate(ladder, axis=1)
        around = rows - start, under[rows] + np.arange(2)[:, None]
        floor, ceiling = roughest[around]
        # A rung with no answer sets no ceiling.
        ceiling[np.isnan(ladder[around][1])] = np.nan
        held[rows] = np.fmax(floor, np.fmin(own[rows], ceiling))
    return np.where(np.isnan(own), np.nan, held)
