"""Tables that come and go as bytes, for the service."""

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any, BinaryIO

import polars as pl

from pavecast.errors import InputError
from pavecast.jobs.contract import Job, Options
from pavecast.results import Results
from pavecast.tables.formats import Format, SentFile
from pavecast.tables.headers.layout import Wanted
from pavecast.tables.options import TableLimits, TableOptions
from pavecast.tables.side_tables import SideTable, read_side_tables
from pavecast.tables.sinks.joining import joined
from pavecast.tables.sinks.records import split_geometry
from pavecast.tables.sinks.run_description import RunDescription
from pavecast.tables.sinks.writing import write_frames
from pavecast.tables.sources.source import Origin
from pavecast.tables.table import Table


class Upload:
    """A request's files, read whole. The first holds the sections, and `job` answers from the others too."""

    def __init__(
        self,
        files: Sequence[SentFile],
        job: Job[Any],
        options: Options,
        given: TableOptions,
        limits: TableLimits,
    ) -> None:
        beside = [SideTable(x.table, f"The {x.table} table", partial(_opened, x, limits)) for x in files[1:]]
        self.side_tables, self._options, side_notes = read_side_tables(
            beside, job.side_columns_read(options), job.fields, given, limits
        )
        self.job = job.with_tables(self.side_tables) if beside else job
        with _opened(files[0], limits, Wanted.by(self.job, options), self._options) as self._table:
            self.batch = self._table.whole(limits)
        self.origin, self.notes = self._table.origin, [*self._table.notes(), *side_notes]

    def reading(self) -> dict[str, Any]:
        return self._table.reader.reading().as_data()

    def shapes(self) -> list[Any]:
        """Each row's GeoJSON geometry, or none at all. One that cannot be read must not stop a forecast."""
        with suppress(InputError):
            shapes = list(split_geometry(self.batch.kept, self.origin, self._options)[1])
            return shapes if any(shapes) else []
        return []


def _opened(file: SentFile, limits: TableLimits, wanted: Wanted, options: TableOptions) -> nullcontext[Table]:
    """The option `encoding` comes before the file's charset."""
    if file.charset and "encoding" not in options.model_fields_set:
        options = options.model_copy(
            update={"encoding": TableOptions.of({"encoding": file.charset}).encoding}
        )
    content = io.BufferedReader(io.BytesIO(file.content))
    return nullcontext(Table.opened(content, file.form, wanted, options, limits))


def write_results(
    parts: Iterable[tuple[Sequence[str | int | None] | None, Results]],
    file: BinaryIO,
    form: Format,
    upload: Upload | None,
    options: TableOptions,
    report: RunDescription,
) -> None:
    """Each part's results beside an upload's columns, beside its ids, or alone."""

    def frames() -> Iterator[pl.DataFrame]:
        start = 0
        for ids, results in parts:
            kept = None if ids is None else pl.Series("id", ids, pl.String, strict=False).to_frame()
            kept = upload.batch.kept.slice(start, results.faults.size) if upload else kept
            yield joined(kept, results, form.nested, report.job.outputs)
            start += results.faults.size

    write_frames(frames(), file, form, upload.origin if upload else Origin(keys=("id",)), options, report)
