"""A table as it is understood: long, in standard names and units."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import polars as pl

from pavecast.checks import check
from pavecast.columns import Labels
from pavecast.fields import FIELDS, Field, standard_choice
from pavecast.tables.batch import Batch
from pavecast.tables.cells.text import as_text, text_column
from pavecast.tables.headers.layout import Wanted
from pavecast.tables.scoring import RunCounts
from pavecast.tables.sinks.joining import earlier_names
from pavecast.tables.table import Table

EVERY_FIELD = Wanted(tuple(field for field in FIELDS.values() if field.name != "id"))


def standard_frames(
    table: Table, counts: RunCounts, show_progress: Callable[[float | None], None]
) -> Iterator[pl.DataFrame]:
    """The id, the standard columns, then the columns that were not read, and `error`."""
    if table.reader.wide:
        yield standard_frame(table, table.surveyed(), EVERY_FIELD.fields, counts)
        return
    for chunk in table.chunks:
        yield standard_frame(table, table.reader.read(chunk), EVERY_FIELD.fields, counts)
        show_progress(chunk.fraction_read)
    table.reader.refuse_if_all_left_out()


def standard_frame(table: Table, batch: Batch, fields: Sequence[Field], counts: RunCounts) -> pl.DataFrame:
    # A key may be any text, which its number would lose.
    fields = [field for field in fields if field.name != "id" and not field.is_key]
    names = {field.name for field in fields}
    read = {
        x.header: x.meaning.field.name
        for x in table.reader.interpretation.matches
        if x.meaning.field.name in names
    }
    keys = {
        x.header: x.meaning.field.name for x in table.reader.interpretation.matches if x.meaning.field.is_key
    }
    sections = batch.sections
    columns = [] if batch.id_header is None else [batch.kept[batch.id_header].alias("id")]
    as_read = replace(sections, numbers=dict(sections.numbers))
    check(sections, fields)
    for field in (field for field in fields if field.name in sections):
        if field.kind == "text":
            labels = sections.labels[field.name]
            texts = list(map(standard_choice, labels.names)) if field.name == "surface" else labels.names
            columns.append(text_column(field.name, Labels(labels.codes, texts)))
            continue
        # An impossible measurement is shown, since its row says what is wrong; a date or a lane cannot be.
        values = (as_read if field.kind == "number" else sections).numbers[field.name]
        cells = pl.Series(field.name, values, nan_to_null=True)
        if field.kind != "number":
            cells = cells.cast(pl.Int32).cast(pl.Date if field.kind == "date" else pl.Int64)
        columns.append(cells)
    counts.add_rows(sections.faults, batch.row_numbers)
    errors = text_column("error", sections.faults.messages())
    # A cell that could not be read is blank in its column, so its error keeps what it said.
    for header, name in read.items() if sections.faults.count else ():
        is_own = errors.str.starts_with(f"{name}: must be") & ~errors.str.contains("; it is ")
        errors = (
            (errors + "; it is " + as_text(batch.kept[header]))
            .zip_with(is_own.fill_null(False), errors)
            .fill_null(errors)
        )
    others = batch.kept.drop(name for name in batch.kept.columns if name in read or name == batch.id_header)
    others = others.rename(keys)
    others = others.rename(earlier_names(others.columns, {"error", *(cells.name for cells in columns)}))
    return pl.DataFrame([*columns, *others, errors])
