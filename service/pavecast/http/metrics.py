"""Prometheus metrics. Every label comes from the routes or the loaded models, never from a caller."""

import os
from collections.abc import Sequence
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, disable_created_metrics
from prometheus_client import generate_latest as render
from prometheus_client.multiprocess import MultiProcessCollector

from pavecast.fields import LANE_INDICES
from pavecast.http.inference.endpoints import Endpoints
from pavecast.http.tally import VALUE_BUCKETS, Tally
from pavecast.results import FLAG_NAMES, Flag

MEDIA_TYPE = "text/plain; version=0.0.4"
# The library reads this when it is imported, so the supervisor sets it before it starts its workers.
SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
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


class _BulkHistogram(Histogram):
    def add_counts(self, counts: Sequence[int], total: float) -> None:
        """Take a whole batch, already counted; `observe` would cost more than predicting does."""
        self._sum.inc(total)
        for bucket, count in zip(self._buckets, counts, strict=True):
            if count:
                bucket.inc(count)


class Metrics:
    def __init__(self, endpoints: Endpoints) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        registry = self._registry = CollectorRegistry()

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"pavecast_{name}", meaning, labels, registry=registry)

        seconds = Histogram(
            "pavecast_request_duration_seconds",
            "Time from a request's head to its answer's end",
            ["route"],
            buckets=_SECONDS_BUCKETS,
            registry=registry,
        )
        values = _BulkHistogram(
            "pavecast_predicted_value",
            "Predictions in each index's standard unit; for a forecast, those of its last year",
            ["model", "job_name", "index"],
            buckets=VALUE_BUCKETS,
            registry=registry,
        )
        # `labels` takes a lock and builds a key each time. Prometheus keeps the label `job` for itself.
        self._seconds = cache(seconds.labels)
        self._values = cache(values.labels)
        self._requests = cache(counter("requests", "Requests", "route", "status").labels)
        self._rows = cache(counter("rows", "Sections answered", "model", "job_name").labels)
        self._failed = cache(counter("failed_rows", "Sections with an error", "model", "job_name").labels)
        self._flagged = cache(
            counter("flagged_rows", "Flagged result rows", "model", "job_name", "flag").labels
        )
        loaded = Gauge(
            "pavecast_model_info",
            "Loaded models",
            ["model", "version"],
            multiprocess_mode="max",
            registry=registry,
        )
        for name, model in endpoints.models.items():
            loaded.labels(name, model.card.version).set(1)
            for job in model.job_names:
                self._start_at_zero(name, job, [output.name for output in model.job(job).outputs])

    def _start_at_zero(self, model: str, job: str, outputs: Sequence[str]) -> None:
        """Prometheus sees no increase in a series' first value, which may be a whole network."""
        self._rows(model, job)
        self._failed(model, job)
        for flag in FLAG_NAMES[sum(Flag)]:
            self._flagged(model, job, flag)
        for index in LANE_INDICES:
            if f"predicted_{index}" in outputs:
                self._values(model, job, index)

    def count_request(self, route: str, status: int, seconds: float) -> None:
        self._requests(route, status).inc()
        self._seconds(route).observe(seconds)

    def count_rows(self, tally: Tally) -> None:
        model, job = tally.model, tally.job
        self._rows(model, job).inc(tally.answered_rows)
        self._failed(model, job).inc(tally.failed_rows)
        for bits, count in tally.flagged_rows.items():
            for flag in FLAG_NAMES[bits]:
                self._flagged(model, job, flag).inc(count)
        for index, (counts, total) in tally.values.items():
            self._values(model, job, index).add_counts(counts, total)

    def exposition(self) -> bytes:
        if SHARED_FOLDER_VARIABLE not in os.environ:
            return render(self._registry)
        all_workers = CollectorRegistry()
        MultiProcessCollector(all_workers)  # type: ignore[no-untyped-call]
        return render(all_workers)
