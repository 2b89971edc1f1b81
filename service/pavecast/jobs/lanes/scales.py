"""The scale on which each index is modelled, and what is assumed of its change between surveys."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pavecast.columns import Floats
from pavecast.fields import FIELDS
from pavecast.history.tracking import WORKS_FALL_M_KM

LOW_IS_BAD = ("crack_index", "psi", "pcr")


class IndexScale(NamedTuple):
    """An index's level is log(index + shift): errors are constant below the shift, and proportional above.

    `yearly_worsening` and `spread` are in levels. In the index's own unit, `works_gain` is the least
    improvement that shows works, and `renewed` the value of a new surface.
    """

    shift: float
    yearly_worsening: float
    spread: float
    works_gain: float
    renewed: float


SCALES = {
    "iri_m_km": IndexScale(0.0, 0.03, 0.13, WORKS_FALL_M_KM, 0.8),
    "rut_mm": IndexScale(20.0, 0.008, 0.085, 3.0, 1.0),
    "crack_index": IndexScale(100.0, 0.002, 0.012, 3.0, 10.0),
    "crack_pct": IndexScale(5.0, 0.02, 0.9, 10.0, 0.0),
    "ravelling_pct": IndexScale(1.0, 0.02, 0.9, 10.0, 0.0),
    # A new surface may be coarser or finer than the old, so texture never shows works.
    "texture_mm": IndexScale(0.5, 0.0, 0.12, np.inf, 0.5),
    "psi": IndexScale(50.0, 0.001, 0.004, 0.5, 4.5),
    "pcr": IndexScale(1000.0, 0.002, 0.008, 15.0, 100.0),
}


def worse_signs(indices: Sequence[str]) -> Floats:
    return np.array([-1.0 if index in LOW_IS_BAD else 1.0 for index in indices])


@lru_cache(256)
def _shifts_and_bounds(indices: tuple[str, ...], columns: int) -> Floats:
    table = [(SCALES[index].shift, FIELDS[index].low, FIELDS[index].high) for index in indices]
    return np.resize(table, (columns, 3)).T


def levels_of(values: Floats, indices: tuple[str, ...]) -> Floats:
    """The last axis runs through `indices`, once or for each lane."""
    levels: Floats = np.log(values + _shifts_and_bounds(indices, values.shape[-1])[0])
    return levels


def values_of(levels: Floats, indices: tuple[str, ...]) -> Floats:
    """The inverse of `levels_of`, held within each index's physical range."""
    shift, low, high = _shifts_and_bounds(indices, levels.shape[-1])
    values: Floats = np.clip(np.exp(levels) - shift, low, high)
    return values
