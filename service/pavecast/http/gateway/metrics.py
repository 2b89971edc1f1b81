"""Prometheus metrics. Every label comes from the routes or the loaded models, never from a caller.

So every series is known at start-up, and has a fixed place in an array. Each worker counts in its own array,
in shared memory, and one that replaces another goes on from its counts.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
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
_SECONDS_BUCKETS = (
    1e-4,
    2.5e-4,
    5e-4,
    1e-3,
    2.5e-3,
    5e-3,
    0.01,
    0.025,
    0.05,
    0.1,
    0.25,
    0.5,
    1,
    2.5,
    5,
    10,
    30,
)
_FLAGS = FLAG_NAMES[sum(Flag)]
# A route's counts are one for each status, then a histogram: its buckets, the rest, and the sum.
_STATUSES, _MOST_ROUTES = 600, 40
_ROUTE_SIZE, _VALUES_SIZE = _STATUSES + len(_SECONDS_BUCKETS) + 2, len(VALUE_BUCKETS) + 2
# A job's are the answered and failed rows, one for each flag, then a histogram for each index.
_FIRST_VALUES = 2 + len(_FLAGS)
_JOB_SIZE = _FIRST_VALUES + len(LANE_INDICES) * _VALUES_SIZE


def counts_a_worker(endpoints: Endpoints) -> int:
    return _MOST_ROUTES * _ROUTE_SIZE + len(endpoints.jobs) * _JOB_SIZE


class Metrics:
    def __init__(self, endpoints: Endpoints, counts: Sequence[Any] = (), worker: int = 0) -> None:
        """`counts` has each worker's array of doubles."""
        self._endpoints = endpoints
        self._all = [np.frombuffer(each) for each in counts or [np.zeros(counts_a_worker(endpoints))]]
        self._own = self._all[worker]
        # A memoryview adds to one number several times as fast as a NumPy array does.
        self._numbers: Any = self._own.data
        first = _MOST_ROUTES * _ROUTE_SIZE
        self._jobs = {names: first + at * _JOB_SIZE for at, names in enumerate(endpoints.jobs)}
        self._routes: dict[str, int] = {}
        self._registry = CollectorRegistry()
        self._registry.register(self)

    def name_routes(self, templates: Iterable[str]) -> None:
        self._routes = {name: at * _ROUTE_SIZE for at, name in enumerate(sorted({UNMATCHED, *templates}))}
        assert len(self._routes) <= _MOST_ROUTES

    def count_request(self, route: str, status: int, seconds: float) -> None:
        first = self._routes[route]
        self._numbers[first + status] += 1
        self._numbers[first + _STATUSES + bisect_left(_SECONDS_BUCKETS, seconds)] += 1
        self._numbers[first + _ROUTE_SIZE - 1] += seconds

    def count_rows(self, tally: Tally) -> None:
        first = self._jobs[tally.model, tally.job]
        self._numbers[first] += tally.answered_rows
        self._numbers[first + 1] += tally.failed_rows
        for bits, count in tally.flagged_rows.items():
            for flag in FLAG_NAMES[bits]:
                self._numbers[first + 2 + _FLAGS.index(flag)] += count
        for index, counts, total in tally.values:
            start = first + _FIRST_VALUES + LANE_INDICES.index(index) * _VALUES_SIZE
            self._own[start : start + len(counts)] += counts
            self._numbers[start + len(counts)] += total

    def exposition(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        """A job's series are there from the start, since Prometheus sees no increase in a first value."""
        counts = np.sum(self._all, axis=0)
        # Prometheus keeps the label `job` for itself.
        of_job = ["model", "job_name"]
        requests = CounterMetricFamily("pavecast_requests", "Requests", labels=["route", "status"])
        seconds = HistogramMetricFamily(
            "pavecast_request_duration_seconds",
            "Time from a request's head to its answer's end",
            labels=["route"],
        )
        rows = CounterMetricFamily("pavecast_rows", "Sections answered", labels=of_job)
        failed = CounterMetricFamily("pavecast_failed_rows", "Sections with an error", labels=of_job)
        flagged = CounterMetricFamily(
            "pavecast_flagged_rows", "Flagged result rows", labels=[*of_job, "flag"]
        )
        values = HistogramMetricFamily(
            "pavecast_predicted_value", "Predictions; of a forecast, its last year", labels=[*of_job, "index"]
        )
        loaded = GaugeMetricFamily("pavecast_model_info", "Loaded models", labels=["model", "version"])
        for route, first in self._routes.items():
            for status in (statuses := counts[first : first + _STATUSES].nonzero()[0]):
                requests.add_metric([route, str(status)], counts[first + status])
            if statuses.size:
                seconds.add_metric([route], *_histogram(_SECONDS_BUCKETS, counts[first + _STATUSES :]))
        for names, first in self._jobs.items():
            rows.add_metric(names, counts[first])
            failed.add_metric(names, counts[first + 1])
            for at, flag in enumerate(_FLAGS, first + 2):
                flagged.add_metric([*names, flag], counts[at])
            outputs = {output.name for output in self._endpoints.get(*names).job.outputs}
            for at, index in enumerate(LANE_INDICES):
                if f"predicted_{index}" in outputs:
                    own = counts[first + _FIRST_VALUES + at * _VALUES_SIZE :]
                    values.add_metric([*names, index], *_histogram(VALUE_BUCKETS, own))
        for name, model in self._endpoints.models.items():
            loaded.add_metric([name, model.card.version], 1)
        yield from (requests, seconds, rows, failed, flagged, values, loaded)


def _histogram(edges: Sequence[float], counts: Floats) -> tuple[list[tuple[str, float]], float]:
    labels = [*(str(float(edge)) for edge in edges), "+Inf"]
    return list(zip(labels, counts[: len(labels)].cumsum().tolist(), strict=True)), counts[len(labels)]
