"""Measures of error over the rows that have both a measurement and a prediction."""

from typing import NamedTuple

import numpy as np

from pavecast.columns import Floats


class Score(NamedTuple):
    """`r2` is the share of variance explained, and `r` Pearson's correlation. NaN stands for undefined."""

    rows: int
    rmse: float
    mae: float
    r2: float
    r: float


def score(measured: Floats, predicted: Floats) -> Score:
    both = ~np.isnan(measured + predicted)
    measured, predicted = measured[both], predicted[both]
    if not measured.size:
        return Score(0, np.nan, np.nan, np.nan, np.nan)
    squared = float(np.mean((measured - predicted) ** 2))
    r2 = 1 - squared / float(measured.var()) if varies(measured) else np.nan
    r = float(np.corrcoef(measured, predicted)[0, 1]) if varies(measured) and varies(predicted) else np.nan
    return Score(measured.size, squared**0.5, float(np.abs(measured - predicted).mean()), r2, r)


def varies(values: Floats) -> bool:
    return values.size > 1 and bool(np.ptp(values) > 1e-9)


def mean_of_defined(values: list[float]) -> float:
    defined = [value for value in values if not np.isnan(value)]
    return float(np.mean(defined)) if defined else np.nan


def cell(value: float, digits: int = 4) -> float | None:
    """A score for a card or a table: None where it is undefined."""
    return float(f"{value:.{digits}g}") if np.isfinite(value) else None
