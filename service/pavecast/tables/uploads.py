"""Tables that come and go as bytes, for the service."""

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, BinaryIO

import polars as pl

from pavecast.errors import InputError
from pavecast.jobs.contract import Summary
from pavecast.results import Results
from pavecast.tables.formats import Format
from pavecast.tables.headers.layout import Wanted
from pavecast.tables.headers.vocabulary import vocabulary_of
from pavecast.tables.options import TableLimits, TableOptions
from pavecast.tables.section_reader import Batch
from pavecast.tables.side_tables import SideTable, errors_named, for_a_side_table
from pavecast.tables.sinks.joining import joined, summary_frame
from pavecast.tables.sinks.records import split_geometry
from pavecast.tables.sinks.run_description import RunDescription
from pavecast.tables.sinks.writing import write_frames
from pavecast.tables.sources.opening import open_source
from pavecast.tables.sources.source import Origin
from pavecast.tables.table import Table


def read_upload(
    content: bytes, form: Format, wanted: Wanted, options: TableOptions, limits: TableLimits
) -> Batch:
    """The whole table with its notes."""
    table = _opened(content, form, wanted, options, limits)
    batch = table.whole(limits)
    table.reader.refuse_if_all_other_lanes()
    batch.origin, batch.notes, batch.reading = table.origin, table.notes(), table.reader.reading
    return batch


def read_side_upload(
    content: bytes, form: Format, name: str, wanted: Wanted, options: TableOptions, limits: TableLimits
) -> SideTable:
    """`options` are the sections' own, and `name` is put before each note and error."""
    title = f"The {name} table"
    with errors_named(title):
        table = _opened(content, form, wanted, for_a_side_table(options, wanted.fields), limits)
        return SideTable.read(table, title, limits)


def shapes_of(upload: Batch, options: TableOptions) -> list[Any]:
    """Each row's GeoJSON geometry, or none at all. One that cannot be read must not stop a forecast."""
    with suppress(InputError):
        shapes = list(split_geometry(upload.kept, upload.origin, options)[1])
        return shapes if any(shapes) else []
    return []


def _opened(
    content: bytes, form: Format, wanted: Wanted, options: TableOptions, limits: TableLimits
) -> Table:
    file, vocabulary = io.BufferedReader(io.BytesIO(content)), vocabulary_of(wanted.fields, options.column)
    return Table(open_source(file, form, vocabulary, options, limits), wanted, options)


def write_results(
    parts: Iterable[tuple[Sequence[str | None] | None, Results]],
    file: BinaryIO,
    form: Format,
    upload: Batch | None,
    options: TableOptions,
    report: RunDescription,
) -> None:
    """Each part's results beside an upload's columns, beside its ids, or alone."""

    def frames() -> Iterator[pl.DataFrame]:
        start = 0
        for ids, results in parts:
            kept = None if ids is None else pl.Series("id", ids, pl.String).to_frame()
            kept = upload.kept.slice(start, results.faults.size) if upload else kept
            yield joined(kept, results, form.nested, report.job.outputs)
            start += results.faults.size

    write_frames(frames(), file, form, upload.origin if upload else Origin(keys=("id",)), options, report)


def write_summary(summary: Summary, file: BinaryIO, form: Format, options: TableOptions) -> None:
    write_frames(iter([summary_frame(summary.rows())]), file, form, Origin(), options)
