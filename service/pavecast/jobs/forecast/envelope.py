"""Keeps a family's forecast from getting smoother as traffic rises.

A family is fitted across roads, and busier roads are built stronger, so it can fall with load. One road
cannot. The forecast is therefore worked out on a fixed ladder of loads too, and held between the roughest
result on the rungs under the section's own load and the roughest up to the next rung. A family can turn
between two rungs, so the gap that holds the section's load gets finer ones. Where the family rises with
load, none of this changes anything.
"""

from collections.abc import Callable

import numpy as np

from pavecast.columns import Codes, Floats

_POINTS_A_CALL = 2**17


def never_smoother(
    own: Floats, traffic: Floats, rungs: Floats, pieces: int, at: Callable[[Codes, Floats], Floats]
) -> Floats:
    """`own` is [sections, times] at each section's `traffic`, which is at least the first rung.

    `at(rows, traffic)` gives the same for those rows at another traffic. NaN is no answer.
    The section's own gap is cut into `pieces`.
    """
    under = np.minimum(rungs.searchsorted(traffic, "right") - 1, rungs.size - 2)
    count = int(under.max(initial=0)) + 2
    gap = rungs[under + 1] - rungs[under]
    finer = rungs[under, None] + gap[:, None] * np.arange(1, pieces) / pieces
    piece = np.count_nonzero(finer <= traffic[:, None], axis=1)
    held = np.empty_like(own)
    step = max(1, _POINTS_A_CALL // ((count + pieces) * own.shape[1]))
    for start in range(0, traffic.size, step):
        rows = np.arange(start, min(start + step, traffic.size))
        tried = np.hstack([np.tile(rungs[:count], (rows.size, 1)), finer[rows]])
        found = at(rows.repeat(tried.shape[1]), tried.ravel()).reshape(*tried.shape, -1)
        floor, ceiling = _around(found[:, :count], under[rows])
        within = np.concatenate([floor[:, None], found[:, count:], ceiling[:, None]], axis=1)
        floor, near_ceiling = _around(within, piece[rows])
        held[rows] = np.fmin(np.fmax(floor, np.fmin(own[rows], near_ceiling)), ceiling)
    return np.where(np.isnan(own), np.nan, held)


def _around(ladder: Floats, under: Codes) -> tuple[Floats, Floats]:
    """Of [sections, rungs, times]: the roughest up to each section's rung `under`, and up to its next."""
    around = np.arange(under.size), under + np.arange(2)[:, None]
    floor, ceiling = np.fmax.accumulate(ladder, axis=1)[around]
    # A rung with no answer sets no ceiling.
    return floor, np.where(np.isnan(ladder[around][1]), np.nan, ceiling)
