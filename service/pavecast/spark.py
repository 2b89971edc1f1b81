"""Scores a Spark DataFrame. Needs the `spark` extra, on the driver and on the executors."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, Literal

import pyarrow
from pyspark import Broadcast
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema

from pavecast.bundles.bundle import Bundle
from pavecast.model import Model, load
from pavecast.tables.frames import Scorer
from pavecast.tables.sources.source import SAMPLE_ROWS

# By version. Spark reuses an executor's Python process, so its tasks share these.
_loaded: dict[str, Model] = {}


def score(
    frame: DataFrame, model: Model | str | Path, job: Literal["iri", "forecast", "lanes"], **options: Any
) -> DataFrame:
    """The DataFrame with the job's result columns, as `Model.iri`, `forecast` or `lanes` would give it.

    The model is opened on the driver alone. The first rows are read at once: they settle how every partition
    is read, and a wrong header or option is refused before any task starts.
    """
    model = model if isinstance(model, Model) else load(model)
    sample = frame.limit(SAMPLE_ROWS).toArrow()
    schema = Scorer(model.job(job), options).score(sample).schema
    shared = frame.sparkSession.sparkContext.broadcast((model.bundle, sample))
    result_schema = from_arrow_schema(schema, prefer_timestamp_ntz=True)
    return frame.mapInArrow(partial(_score_partition, shared, job, options), result_schema)


def _score_partition(
    shared: Broadcast[tuple[Bundle, pyarrow.Table]],
    job: str,
    options: dict[str, Any],
    batches: Iterator[pyarrow.RecordBatch],
) -> Iterator[pyarrow.RecordBatch]:
    bundle, sample = shared.value
    if bundle.card.version not in _loaded:
        _loaded[bundle.card.version] = Model(bundle)
    scorer = Scorer(_loaded[bundle.card.version].job(job), options, logs_notes=False)
    scorer.score(sample)
    for batch in map(scorer.score, batches):
        yield batch.cast(pyarrow.schema(field.with_type(_narrow(field.type)) for field in batch.schema))


def _narrow(kind: pyarrow.DataType) -> pyarrow.DataType:
    """Spark does not take the lists and text with 64-bit offsets that polars makes."""
    if pyarrow.types.is_large_list(kind):
        return pyarrow.list_(_narrow(kind.value_type))
    return pyarrow.string() if pyarrow.types.is_large_string(kind) else kind
