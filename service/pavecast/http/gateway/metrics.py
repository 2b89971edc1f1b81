"""Prometheus metrics. Every label comes from the routes or the loaded models, never from a caller.

So every series is known at start-up, and has a fixed row in a table. Each worker counts in its own table,
in shared memory, and one that replaces another goes on from its counts.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

from pavecast.columns import Floats
from pavecast.fields import LANE_INDICES
from pavecast.http.inference.endpoints import Endpoints
from pavecast.http.inference.tally import VALUE_BUCKETS, Tally
from pavecast.results import FLAG_NAMES, Flag

MEDIA_TYPE = "text/plain; version=0.0.4"
UNMATCHED = "unmatched"
_SECONDS_BUCKETS = (*(step / 10**power for power in (4, 3, 2, 1, 0) for step in (1, 2.5, 5)), 10, 30)
_FLAGS = FLAG_NAMES[sum(Flag)]
# A row has a count for each status, for each flag, or for each bucket and then the histogram's sum.
_ROW_SIZE, _SUM, _MOST_ROUTES = 600, -1, 40
_OF_JOB = ["model", "job_name"]  # Prometheus keeps the label `job` for itself.


def counts_a_worker(endpoints: Endpoints) -> int:
    return _ROW_SIZE * (2 * _MOST_ROUTES + len(endpoints.jobs) * (1 + len(LANE_INDICES)))


class Metrics:
    def __init__(self, endpoints: Endpoints, counts: Sequence[Any] = (), worker: int = 0) -> None:
        """`counts` has each worker's array of doubles."""
        self._endpoints, self._registry = endpoints, CollectorRegistry()
        self._registry.register(self)
        counts = counts or [np.zeros(counts_a_worker(endpoints))]
        self._tables = [np.frombuffer(each).reshape(-1, _ROW_SIZE) for each in counts]
        self._own, self._free_rows = self._tables[worker], count()
        # A memoryview adds to one number several times as fast as a NumPy array does.
        self._rows: list[Any] = [row.data for row in self._own]
        self._jobs = {names: next(self._free_rows) for names in endpoints.jobs}
        self._indices = {
            (*names, index): next(self._free_rows)
            for names, endpoint in endpoints.jobs.items()
            for index in LANE_INDICES
            if any(output.name == f"predicted_{index}" for output in endpoint.job.outputs)
        }
        self._routes: dict[str, tuple[int, int]] = {}

    def name_routes(self, templates: Iterable[str]) -> None:
        self._routes = {
            x: (next(self._free_rows), next(self._free_rows)) for x in sorted({UNMATCHED, *templates})
        }
        assert len(self._routes) <= _MOST_ROUTES

    def count_request(self, route: str, status: int, seconds: float) -> None:
        statuses, times = self._routes[route]
        self._rows[statuses][status] += 1
        self._rows[times][bisect_left(_SECONDS_BUCKETS, seconds)] += 1
        self._rows[times][_SUM] += seconds

    def count_rows(self, tally: Tally) -> None:
        row = self._rows[self._jobs[tally.model, tally.job]]
        row[0] += tally.answered_rows
        row[1] += tally.failed_rows
        for bits, rows in tally.flagged_rows.items():
            for flag in FLAG_NAMES[bits]:
                row[2 + _FLAGS.index(flag)] += rows
        for index, counts, total in tally.values:
            at = self._indices[tally.model, tally.job, index]
            self._own[at, : len(counts)] += counts
            self._rows[at][_SUM] += total

    def exposition(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        """A job's series are there from the start, since Prometheus sees no increase in a first value."""
        table, took = np.sum(self._tables, axis=0), "Time from a request's head to its answer's end"
        requests = CounterMetricFamily("pavecast_requests", "Requests", labels=["route", "status"])
        seconds = HistogramMetricFamily("pavecast_request_duration_seconds", took, labels=["route"])
        for route, (statuses, times) in self._routes.items():
            for status in table[statuses].nonzero()[0]:
                requests.add_metric([route, str(status)], table[statuses, status])
            if table[statuses].any():
                seconds.add_metric([route], *_histogram(_SECONDS_BUCKETS, table[times]))
        rows = CounterMetricFamily("pavecast_rows", "Sections answered", labels=_OF_JOB)
        failed = CounterMetricFamily("pavecast_failed_rows", "Sections with an error", labels=_OF_JOB)
        flagged = CounterMetricFamily(
            "pavecast_flagged_rows", "Flagged result rows", labels=[*_OF_JOB, "flag"]
        )
        for names, at in self._jobs.items():
            rows.add_metric(names, table[at, 0])
            failed.add_metric(names, table[at, 1])
            for flag, value in zip(_FLAGS, table[at, 2:], strict=False):
                flagged.add_metric([*names, flag], value)
        predicted = "Predictions; of a forecast, its last year"
        values = HistogramMetricFamily("pavecast_predicted_value", predicted, labels=[*_OF_JOB, "index"])
        for labels, at in self._indices.items():
            values.add_metric(labels, *_histogram(VALUE_BUCKETS, table[at]))
        loaded = GaugeMetricFamily("pavecast_model_info", "Loaded models", labels=["model", "version"])
        for name, model in self._endpoints.models.items():
            loaded.add_metric([name, model.card.version], 1)
        yield from (requests, seconds, rows, failed, flagged, values, loaded)


def _histogram(edges: Sequence[float], row: Floats) -> tuple[list[tuple[str, float]], float]:
    labels = [*(str(float(edge)) for edge in edges), "+Inf"]
    return list(zip(labels, row[: len(labels)].cumsum().tolist(), strict=True)), row[_SUM]
