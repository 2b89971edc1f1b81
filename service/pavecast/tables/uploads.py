"""Tables that come and go as bytes, for the service."""

import io
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from pavecast.results import Output, Results
from pavecast.tables.formats import Format
from pavecast.tables.headers import vocabulary_of
from pavecast.tables.joining import joined
from pavecast.tables.layout import Wanted
from pavecast.tables.options import TableLimits, TableOptions
from pavecast.tables.reader import Batch
from pavecast.tables.report import Report
from pavecast.tables.sources.opening import open_bytes
from pavecast.tables.sources.source import Origin
from pavecast.tables.table import Table
from pavecast.tables.writing import write_frames


def read_upload(
    content: bytes, form: Format, wanted: Wanted, options: TableOptions, limits: TableLimits
) -> Batch:
    """The whole table with its notes. One that is past the limits is refused before it is unpacked."""
    source = open_bytes(content, form, vocabulary_of(wanted.fields, options.column), options, limits)
    table = Table(source, wanted, options)
    batch = table.whole(limits)
    batch.origin, batch.notes, batch.reading = table.origin, table.notes(), table.reader.reading
    if geometry := batch.origin.geometry:
        batch.origin = replace(batch.origin, geometry=replace(geometry, is_uploaded=True))
    return batch


def encode_results(
    results: Results,
    form: Format,
    kept: Batch | Sequence[str | None] | None,
    options: TableOptions | None = None,
    outputs: Sequence[Output] = (),
    report: Report | None = None,
) -> bytes:
    """The results beside an upload's columns, beside some ids, or alone. `outputs` are the job's."""
    cells: pl.DataFrame | None
    if isinstance(kept, Batch):
        cells, origin = kept.kept, kept.origin
    else:
        cells, origin = (
            None if kept is None else pl.Series("id", kept, pl.String).to_frame(),
            Origin(keys=("id",)),
        )
    file = io.BytesIO()
    frame = joined(cells, results, form.nested, outputs)
    write_frames(iter([frame]), file, form, origin, options or TableOptions(), report)
    return file.getvalue()
