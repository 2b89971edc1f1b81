"""Workbooks. Numbers and dates keep their type, and a percentage reads as it is shown."""

import io
import zipfile
import zlib
from datetime import datetime, timedelta
from typing import NamedTuple
from xml.etree import ElementTree

import fastexcel
import numpy as np
import polars as pl

from pavecast.columns import Codes
from pavecast.errors import InputError, quoted
from pavecast.tables.cells.text import as_text
from pavecast.tables.formats import not_a_table
from pavecast.tables.headers.vocabulary import Vocabulary
from pavecast.tables.options import TableLimits
from pavecast.tables.reading import SheetUse
from pavecast.tables.sources.header_rows import HEAD_ROWS, Header, find_header, is_the_same_kind
from pavecast.tables.sources.records import column_of
from pavecast.tables.sources.sheet_xml import SheetFacts, WorkbookXml
from pavecast.tables.sources.source import Chunk, Origin, Source, sheet_called, which_sheet

_MOMENT = r"^[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9:.]+$"
_PLAIN_NUMBER = r"^-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?$"
_LONGEST_DURATION_DAYS = 10_000
_LARGEST_EXACT_WHOLE = 2**53
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError),
    *(
        KeyError,
        ValueError,
        OverflowError,
        ElementTree.ParseError,
        fastexcel.FastExcelError,
        pl.exceptions.PolarsError,
    ),
)


class _Sheet(NamedTuple):
    name: str
    header: Header
    text: pl.DataFrame
    first_column: int
    facts: SheetFacts


def read_workbook(
    content: bytes, sheet_name: str | None, vocabulary: Vocabulary, limits: TableLimits
) -> Source:
    """.xls, .xlsb and .ods are read by their values alone."""
    try:
        xml = _xml_of(content, limits)
        workbook = fastexcel.read_excel(content)
        every = (
            [name for name in xml.paths if "chartsheets/" not in xml.paths[name]]
            if xml
            else workbook.sheet_names
        )
        visible = [name for name in every if xml is None or name in xml.visible]
        names = visible if sheet_name is None else [sheet_called(sheet_name, every)]
        sheets = [sheet for name in names if (sheet := _load(workbook, name, xml, vocabulary))]
        chosen = _the_table(sheets)
        skipped = [sheet.name for sheet in sheets if sheet is not chosen] + [
            x for x in every if x not in names
        ]
        uses: dict[str, SheetUse] = {name: "read" if name == chosen.name else "skipped" for name in every}
        return _source_of(chosen, [] if sheet_name else skipped, vocabulary)._replace(sheets=uses)
    except InputError:
        raise
    except _DAMAGE as error:
        if not content.startswith(b"PK"):
            raise InputError(
                "This is a password-protected workbook, or an Office file that is no workbook"
            ) from None
        raise InputError(f"This is not a whole workbook: {quoted(error, 100)}") from None


def _xml_of(content: bytes, limits: TableLimits) -> WorkbookXml | None:
    """None for a workbook of another kind than .xlsx."""
    if not content.startswith(b"PK"):
        return None
    archive = zipfile.ZipFile(io.BytesIO(content))
    names = archive.namelist()
    if "xl/workbook.xml" in names:
        return WorkbookXml(archive, limits)
    if "xl/workbook.bin" in names or b"opendocument.spreadsheet" in content[:200]:
        return None
    is_document = "[Content_Types].xml" in names or "mimetype" in names
    raise not_a_table("a document or a presentation" if is_document else "a zip archive")


def _load(
    workbook: fastexcel.ExcelReader, name: str, xml: WorkbookXml | None, vocabulary: Vocabulary
) -> _Sheet | None:
    facts = xml.facts(name) if xml else None
    sheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    text = sheet.to_polars()
    if not (header := find_header(text.head(HEAD_ROWS).fill_null("").rows(), vocabulary)):
        return None
    first_column = sheet.selected_columns[0].absolute_index
    if facts is None:
        numbers = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
        facts = _facts_from_values(text, numbers, first_column)
    return _Sheet(name, header, text, first_column, facts)


def _facts_from_values(text: pl.DataFrame, numbers: pl.DataFrame, first_column: int) -> SheetFacts:
    """The library gives a number as text that has fewer digits, and would give the text `007` as 7."""
    cells = pl.concat(
        pl.DataFrame({"value": values.cast(pl.String), "column": number})
        .with_columns(row=pl.int_range(pl.len()), type=pl.lit("n"), percent=False, time=False)
        .filter(shown.str.contains(_PLAIN_NUMBER) & values.is_not_null())
        for number, (shown, values) in enumerate(zip(text, numbers, strict=True), first_column)
    )
    return SheetFacts(cells, [])


def _the_table(sheets: list[_Sheet]) -> _Sheet:
    if not sheets:
        raise InputError("The workbook is empty")
    best = max(sheets, key=lambda sheet: sheet.header.score[0])
    sheets = [sheet for sheet in sheets if sheet is best or not _is_a_view(sheet, best)]

    def is_a_rival(other: Header) -> bool:
        if best.header.fields:
            return other.score[0] == best.header.score[0] or is_the_same_kind(other, best.header)
        return other.names == best.header.names

    if len(rivals := [sheet for sheet in sheets if is_a_rival(sheet.header)]) > 1:
        raise which_sheet([sheet.name for sheet in rivals])
    return best


def _is_a_view(sheet: _Sheet, of: _Sheet) -> bool:
    """Whether it only repeats some of the other's columns, and so has nothing to lose."""
    return all(any(cells.equals(other) for other in of.text) for cells in sheet.text)


def _source_of(sheet: _Sheet, skipped: list[str], vocabulary: Vocabulary) -> Source:
    top, height = sheet.header.rows_taken, sheet.text.height - sheet.header.rows_taken
    body = sheet.facts.cells.with_columns(pl.col("row") - top).filter(pl.col("row").is_between(0, height - 1))
    by_column = body.partition_by("column", as_dict=True)
    columns, numerals, uncalculated, merged = {}, set(), {}, {}
    for place, name in enumerate(sheet.header.columns()):
        number = sheet.first_column + place
        facts = by_column.get((number,), body.clear())
        cells = _typed(sheet.text[top:, place].alias(name), facts)
        if facts["percent"].any():
            numerals.add(name)
        formulas = {
            row - top: text for column, row, text in sheet.facts.formulas if column == number and row >= top
        }
        if formulas:
            uncalculated[name] = min(formulas) + top + 1
            cells = column_of(name, [formulas.get(row, cell) for row, cell in enumerate(cells.to_list())])
        merged[name] = source_rows = np.arange(height)
        for column, first, last in sheet.facts.merges:
            if column == number and first >= top:
                source_rows[first - top : last - top + 1] = first - top
        columns[name] = cells.gather(source_rows)

    notes = sheet.header.notes() + _share_merged_lengths(columns, merged, vocabulary)
    if skipped:
        notes.append(
            f"Read the sheet {quoted(sheet.name)}, and skipped {', '.join(map(quoted, skipped[:10]))}"
        )
    if sheet.facts.hidden_rows:
        notes.append(f"Hidden rows were read too: the sheet has {sheet.facts.hidden_rows:,}")
    chunk = Chunk.numbered(pl.DataFrame(list(columns.values())), top + 1).without_empty_rows()
    return Source(iter([chunk]), Origin(frozenset(numerals)), notes, sheet.header.unnamed(), uncalculated)


def _share_merged_lengths(
    columns: dict[str, pl.Series], merged: dict[str, Codes], vocabulary: Vocabulary
) -> list[str]:
    """A merged cell holds for each of its rows, but a length is of all their sections together."""
    fields = {name: meaning.field.name for name in columns if (meaning := vocabulary.meaning(name))}
    ids = next((as_text(columns[name]) for name, field in fields.items() if field == "id"), None)
    notes = []
    for name in (name for name, field in fields.items() if field == "length_km"):
        rows = pl.DataFrame(
            {"cell": merged[name], "section": np.arange(merged[name].size) if ids is None else ids}
        )
        counts = rows.select(pl.col("section").n_unique().over("cell")).to_series().to_list()
        if max(counts, default=1) > 1:
            lengths = zip(columns[name].to_list(), counts, strict=True)
            shares = [x / count if count > 1 and isinstance(x, int | float) else x for x, count in lengths]
            columns[name] = column_of(name, shares)
            notes.append(f"Each merged cell of {quoted(name)} was shared evenly among its sections")
    return notes


def _typed(text: pl.Series, facts: pl.DataFrame) -> pl.Series:
    """A column of only numbers or only dates gets that type. In a mixed one each cell keeps its own."""
    is_moment = text.str.contains(_MOMENT).fill_null(False)
    numbers = facts.filter((facts["type"] == "n") & ~is_moment.gather(facts["row"]) & (facts["value"] != ""))
    errors = facts.filter(type="e")
    values = numbers["value"].cast(pl.Float64, strict=False)
    times = facts.filter(type="n", time=True)
    if errors.is_empty() and times.is_empty() and (filled := text.count()):
        if numbers.height == filled and not numbers["percent"].any():
            whole = ((values == values.round()) & (values.abs() < _LARGEST_EXACT_WHOLE)).all()
            column = pl.Series(text.name, np.full(len(text), np.nan), nan_to_null=True)
            return column.scatter(numbers["row"], values).cast(pl.Int64 if whole else pl.Float64)
        if is_moment.sum() == filled and not facts["type"].is_in(["s", "str", "inlineStr"]).any():
            moments = text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)
            return moments.dt.date() if (moments == moments.dt.truncate("1d")).all() else moments
    cells: list[object] = [*text.clone().scatter(errors["row"], errors["value"])]
    for row, value, percent in zip(numbers["row"], values, numbers["percent"], strict=True):
        if value is not None:
            cells[row] = f"{value * 100:.15g}%" if percent else int(value) if _is_whole(value) else value
    for row in facts.filter((facts["type"] == "n") & is_moment.gather(facts["row"]))["row"]:
        cells[row] = datetime.fromisoformat(text[row])
    durations = [
        timedelta(seconds=round(float(days) * 86_400, 3)) for days in times["value"].replace("", "0")
    ]
    is_clock = all(timedelta() <= duration < timedelta(days=1) for duration in durations)
    for row, duration in zip(times["row"], durations, strict=True):
        # A date and time that is shown as a time alone stays a date and time.
        if abs(duration.days) < _LONGEST_DURATION_DAYS:
            cells[row] = (datetime.min + duration).time() if is_clock else duration
    for row, digit in facts.filter(type="b").select("row", "value").iter_rows():
        cells[row] = digit == "1"
    return column_of(text.name, cells)


def _is_whole(value: float) -> bool:
    return value.is_integer() and abs(value) < _LARGEST_EXACT_WHOLE
