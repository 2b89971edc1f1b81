"""Counts a request's results for the metrics, in a form small enough to leave another process."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from pavecast.columns import Floats
from pavecast.fields import IN_MI_PER_M_KM, LANE_INDICES
from pavecast.results import Results

# One scale serves every index: IRI and texture at its low end, rut in the middle, ratings at the top.
VALUE_BUCKETS = (0.25, 0.5, 0.75, 1, 1.25, 1.5, 1.75, 2, 2.5, 3, 3.5, 4, 5, 6, 8, 10, 15, 20, 40, 60, 80, 100)
_STEPS_A_UNIT = 4
_FIRST_STEPS = np.array([0, *(round(edge * _STEPS_A_UNIT) + 1 for edge in VALUE_BUCKETS)])
_INDEX_OF_COLUMN = {f"predicted_{index}": (index, 1.0) for index in LANE_INDICES} | {
    "predicted_iri_in_mi": ("iri_m_km", IN_MI_PER_M_KM)
}


@dataclass(slots=True)
class Tally:
    model: str
    job: str
    answered_rows: int = 0
    failed_rows: int = 0
    # Result rows by their flags' bits.
    flagged_rows: Counter[int] = field(default_factory=Counter)
    # For each index of each batch: the count in each bucket, and the sum.
    values: list[tuple[str, Floats, float]] = field(default_factory=list)

    def add(self, results: Results) -> None:
        self.failed_rows += (failed := results.faults.count)
        self.answered_rows += results.faults.size - failed
        for name, column in results.columns.items():
            if name in _INDEX_OF_COLUMN and isinstance(column, np.ndarray):
                index, per_unit = _INDEX_OF_COLUMN[name]
                self.values.append(
                    (index, *_histogram(column if column.ndim == 1 else column[:, -1], per_unit))
                )
        counts = np.bincount(results.flags)
        for bits in counts.nonzero()[0].tolist():
            self.flagged_rows[bits] += int(counts[bits])


def _histogram(values: Floats, per_unit: float) -> tuple[Floats, float]:
    total = float(values.sum())
    if total != total:
        return _histogram(values[~np.isnan(values)], per_unit)
    # Counting even steps and merging them is several times faster than searching the edges.
    steps = np.ceil(values * (_STEPS_A_UNIT / per_unit)).astype(np.intp)
    return np.add.reduceat(np.bincount(steps, minlength=_FIRST_STEPS[-1] + 1), _FIRST_STEPS), total / per_unit
