"""Scores a Spark DataFrame. Needs the `spark` extra, on the driver and on the executors."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pyarrow
import pyarrow.compute
from pyspark import Broadcast
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StringType, StructField, StructType

from pavecast.bundles.bundle import Bundle
from pavecast.model import Model, load
from pavecast.tables.scorer import Scorer
from pavecast.tables.sources.source import SAMPLE_ROWS

_KEY = "pavecast_section_id"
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
    # The notes of `lanes` count the rows that were not used, which the first rows cannot show.
    scorer = Scorer(model.job(job), options, "part" if job == "lanes" else "sample")
    result_schema = from_arrow_schema(scorer.score(sample).schema, prefer_timestamp_ntz=True)
    task = _Task(frame.sparkSession.sparkContext.broadcast((model.bundle, sample)), job, options)
    if scorer.ids(sample) is None:
        return frame.mapInArrow(task.scored, result_schema)
    # A section's surveys may lie in any partitions, so they are brought together first.
    keyed = frame.mapInArrow(task.keyed, StructType([*frame.schema.fields, StructField(_KEY, StringType())]))
    return keyed.repartition(_KEY).sortWithinPartitions(_KEY).mapInArrow(task.scored_by_key, result_schema)


@dataclass(frozen=True)
class _Task:
    """What runs on an executor."""

    shared: Broadcast[tuple[Bundle, pyarrow.Table]]
    job: str
    options: dict[str, Any]

    def scored(self, batches: Iterable[pyarrow.RecordBatch]) -> Iterator[pyarrow.RecordBatch]:
        for batch in map(self._scorer().score, batches):
            yield batch.cast(pyarrow.schema(field.with_type(_narrow(field.type)) for field in batch.schema))

    def keyed(self, batches: Iterable[pyarrow.RecordBatch]) -> Iterator[pyarrow.RecordBatch]:
        scorer = self._scorer()
        for batch in batches:
            ids = scorer.ids(batch)
            assert ids is not None
            yield batch.append_column(_KEY, ids.to_arrow().cast(pyarrow.string()))

    def scored_by_key(self, batches: Iterable[pyarrow.RecordBatch]) -> Iterator[pyarrow.RecordBatch]:
        return self.scored(batch.drop_columns(_KEY) for batch in _in_whole_sections(batches))

    def _scorer(self) -> Scorer:
        bundle, sample = self.shared.value
        if bundle.card.version not in _loaded:
            _loaded[bundle.card.version] = Model(bundle)
        scorer = Scorer(_loaded[bundle.card.version].job(self.job), self.options, "part")
        scorer.score(sample)
        return scorer


def _in_whole_sections(batches: Iterable[pyarrow.RecordBatch]) -> Iterator[pyarrow.RecordBatch]:
    """The rows are sorted by key. Those of a batch's last key wait for the next, which may have more."""
    waiting = None
    for batch in filter(len, batches):
        batch = batch if waiting is None else pyarrow.concat_batches([waiting, batch])
        last = batch[_KEY][-1]
        whole = pyarrow.compute.index(batch[_KEY], last).as_py() if last.is_valid else len(batch)
        waiting = batch.slice(whole)
        if whole:
            yield batch.slice(0, whole)
    if waiting:
        yield waiting


def _narrow(kind: pyarrow.DataType) -> pyarrow.DataType:
    """Spark does not take the lists and text with 64-bit offsets that polars makes."""
    if pyarrow.types.is_large_list(kind):
        return pyarrow.list_(_narrow(kind.value_type))
    return pyarrow.string() if pyarrow.types.is_large_string(kind) else kind
