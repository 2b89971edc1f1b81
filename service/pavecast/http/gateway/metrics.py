"""Prometheus metrics. Every label comes from the routes or the loaded models, never from a caller.

So each job and each route has a fixed row in a table. Each worker counts in its own table, in shared memory,
and one that replaces another goes on from its counts.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

from pavecast.columns import Floats
from pavecast.fields import LANE_INDICES
from pavecast.http.inference.endpoints import Endpoints
from pavecast.http.inference.tally import ANSWERED, FAILED, FLAGGED, SHAPE, VALUE_BUCKETS, Tally
from pavecast.results import Flag

UNMATCHED = "unmatched"
_SECONDS_BUCKETS = (*(step / 10**power for power in (4, 3, 2, 1, 0) for step in (1, 2.5, 5)), 10, 30)
# A job's row is a tally. A route's has a count at each status, and before those its times' histogram.
_ROW_SIZE, _SUM_OF_SECONDS, _FIRST_STATUS, _MOST_ROUTES = 600, len(_SECONDS_BUCKETS) + 1, 100, 40


def count_of_numbers(endpoints: Endpoints) -> int:
    return endpoints.settings.workers * (len(endpoints.jobs) + _MOST_ROUTES) * _ROW_SIZE


class Metrics:
    def __init__(self, endpoints: Endpoints, shared: Any = None, worker: int = 0) -> None:
        counts = np.frombuffer(shared) if shared else np.zeros(count_of_numbers(endpoints))
        self._endpoints, self._tables = endpoints, counts.reshape(endpoints.settings.workers, -1, _ROW_SIZE)
        self._own, self._tallies = self._tables[worker], self._tallies_in(self._tables[worker])

    def name_routes(self, templates: Iterable[str]) -> None:
        # A memoryview adds to one number several times as fast as a NumPy array does.
        rows = enumerate(sorted({UNMATCHED, *templates}), len(self._tallies))
        self._routes: dict[str, Any] = {route: self._own[at].data for at, route in rows}

    def count_request(self, route: str, status: int, seconds: float) -> None:
        row = self._routes[route]
        row[status] += 1
        row[bisect_left(_SECONDS_BUCKETS, seconds)] += 1
        row[_SUM_OF_SECONDS] += seconds

    def count_rows(self, tally: Tally) -> None:
        self._tallies[tally.names] += tally.counts

    def collect(self) -> Iterator[Metric]:
        table, took = self._tables.sum(axis=0), "Time from a request's head to its answer's end"
        requests = CounterMetricFamily("pavecast_requests", "Requests", labels=["route", "status"])
        seconds = HistogramMetricFamily("pavecast_request_duration_seconds", took, labels=["route"])
        for route, row in zip(self._routes, table[len(self._tallies) :], strict=False):
            for status in row[_FIRST_STATUS:].nonzero()[0] + _FIRST_STATUS:
                requests.add_metric([route, str(status)], row[status])
            if row.any():
                seconds.add_metric([route], *_histogram(_SECONDS_BUCKETS, row))
        loaded = GaugeMetricFamily("pavecast_model_info", "Loaded models", labels=["model", "version"])
        for name, model in self._endpoints.models.items():
            loaded.add_metric([name, model.card.version], 1)
        yield from (requests, seconds, *self._of_jobs(table), loaded)

    def _of_jobs(self, table: Floats) -> Sequence[Metric]:
        """A job's series are there from the start, since Prometheus sees no increase in a first value."""
        # Prometheus keeps the label `job` for itself.
        job, predicted = ["model", "job_name"], "Predictions; of a forecast, its last year"
        rows = CounterMetricFamily("pavecast_rows", "Sections answered", labels=job)
        failed = CounterMetricFamily("pavecast_failed_rows", "Sections with an error", labels=job)
        flagged = CounterMetricFamily("pavecast_flagged_rows", "Flagged result rows", labels=[*job, "flag"])
        values = HistogramMetricFamily("pavecast_predicted_value", predicted, labels=[*job, "index"])
        for names, counts in self._tallies_in(table).items():
            rows.add_metric(names, counts[ANSWERED])
            failed.add_metric(names, counts[FAILED])
            for at, flag in enumerate(Flag, FLAGGED):
                flagged.add_metric([*names, flag.name.lower()], counts[0, at])
            outputs = {output.name for output in self._endpoints.jobs[names].job.outputs}
            for index, line in zip(LANE_INDICES, counts[1:], strict=True):
                if f"predicted_{index}" in outputs:
                    values.add_metric([*names, index], *_histogram(VALUE_BUCKETS, line))
        return rows, failed, flagged, values

    def _tallies_in(self, table: Floats) -> dict[tuple[str, str], Floats]:
        return dict(zip(self._endpoints.jobs, table[:, : np.prod(SHAPE)].reshape(-1, *SHAPE), strict=False))


def _histogram(edges: Sequence[float], counts: Floats) -> tuple[list[tuple[str, float]], float]:
    labels = [*(str(float(edge)) for edge in edges), "+Inf"]
    return list(zip(labels, counts[: len(labels)].cumsum().tolist(), strict=True)), counts[len(labels)]
