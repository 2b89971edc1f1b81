"""Counts a request's results for the metrics, in a form small enough to leave another process."""

import numpy as np

from pavecast.columns import Floats
from pavecast.fields import IN_MI_PER_M_KM, LANE_INDICES
from pavecast.results import Flag, Results

# One scale serves every index: IRI and texture at its low end, rut in the middle, ratings at the top.
VALUE_BUCKETS = (0.25, 0.5, 0.75, 1, 1.25, 1.5, 1.75, 2, 2.5, 3, 3.5, 4, 5, 6, 8, 10, 15, 20, 40, 60, 80, 100)
_STEPS_A_UNIT = 4
_FIRST_STEPS = np.array([0, *(round(edge * _STEPS_A_UNIT) + 1 for edge in VALUE_BUCKETS)])
_PLACE_OF_COLUMN = {f"predicted_{index}": (at, 1.0) for at, index in enumerate(LANE_INDICES, 1)}
_PLACE_OF_COLUMN["predicted_iri_in_mi"] = _PLACE_OF_COLUMN["predicted_iri_m_km"][0], IN_MI_PER_M_KM
_FLAG_BITS = np.array(list(Flag))
# The first line counts answered sections, failed ones and then each flag. Each index has a line for its
# histogram: the count in each bucket, and last the sum.
SHAPE, ANSWERED, FAILED, FLAGGED = (1 + len(LANE_INDICES), len(_FIRST_STEPS) + 1), (0, 0), (0, 1), 2


class Tally:
    def __init__(self, model: str, job: str) -> None:
        self.names, self.counts = (model, job), np.zeros(SHAPE)

    def add(self, results: Results) -> None:
        self.counts[FAILED] += (failed := results.faults.count)
        self.counts[ANSWERED] += results.faults.size - failed
        for name, column in results.columns.items():
            if name in _PLACE_OF_COLUMN and isinstance(column, np.ndarray):
                self._add_values(column if column.ndim == 1 else column[:, -1], *_PLACE_OF_COLUMN[name])
        if (bits := (rows := np.bincount(results.flags)).nonzero()[0]).any():
            self.counts[0, FLAGGED : FLAGGED + len(Flag)] += rows[bits] @ (bits[:, None] & _FLAG_BITS > 0)

    def _add_values(self, values: Floats, at: int, per_unit: float) -> None:
        if (total := float(values.sum())) != total:
            return self._add_values(values[~np.isnan(values)], at, per_unit)
        # Counting even steps and merging them is several times faster than searching the edges.
        steps = np.ceil(values * (_STEPS_A_UNIT / per_unit)).astype(np.intp)
        self.counts[at, :-1] += np.add.reduceat(np.bincount(steps, None, _FIRST_STEPS[-1] + 1), _FIRST_STEPS)
        self.counts[at, -1] += total / per_unit
        return None
