"""Excel workbooks. Numbers and dates keep their type, and a percentage reads as it is shown."""

import io
import zipfile
import zlib
from datetime import datetime
from typing import NamedTuple
from xml.etree import ElementTree

import fastexcel
import numpy as np
import polars as pl

from pavecast.errors import InputError, quoted
from pavecast.tables.headers import Vocabulary
from pavecast.tables.options import Limits
from pavecast.tables.sources.header_rows import HEAD_ROWS, Header, find_header
from pavecast.tables.sources.records import column_of
from pavecast.tables.sources.sheet_xml import SheetFacts, WorkbookXml
from pavecast.tables.sources.source import Chunk, Origin, Source

_MOMENT = r"^[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9:.]+$"
_LARGEST_EXACT_WHOLE = 2**53
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError),
    *(KeyError, ValueError, ElementTree.ParseError, fastexcel.FastExcelError, pl.exceptions.PolarsError),
)


class _Sheet(NamedTuple):
    name: str
    header: Header
    text: pl.DataFrame
    first_column: int
    facts: SheetFacts


def read_workbook(content: bytes, sheet_name: str | None, vocabulary: Vocabulary, limits: Limits) -> Source:
    try:
        xml = WorkbookXml(zipfile.ZipFile(io.BytesIO(content)), limits)
        names = xml.visible if sheet_name is None else [_sheet_called(sheet_name, list(xml.paths))]
        workbook = fastexcel.read_excel(content)
        sheets = [_load(workbook, name, xml.facts(name), vocabulary) for name in names if _is_grid(xml, name)]
        return _source_of(_the_table([sheet for sheet in sheets if sheet]))
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"This is not a whole .xlsx workbook: {quoted(error, 100)}") from None


def _is_grid(xml: WorkbookXml, name: str) -> bool:
    return "chartsheets/" not in xml.paths[name]


def _sheet_called(wanted: str, names: list[str]) -> str:
    for name in sorted(names, key=lambda name: name != wanted):
        if name.strip().casefold() == wanted.strip().casefold():
            return name
    raise InputError(f"The workbook has no sheet {quoted(wanted)}; it has {', '.join(map(quoted, names))}")


def _load(
    workbook: fastexcel.ExcelReader, name: str, facts: SheetFacts, vocabulary: Vocabulary
) -> _Sheet | None:
    sheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    text = sheet.to_polars()
    header = find_header(text.head(HEAD_ROWS).fill_null("").rows(), vocabulary)
    return _Sheet(name, header, text, sheet.selected_columns[0].absolute_index, facts) if header else None


def _the_table(sheets: list[_Sheet]) -> _Sheet:
    if not sheets:
        raise InputError("The workbook is empty")
    most = max(sheet.header.score[0] for sheet in sheets)
    best = [sheet for sheet in sheets if sheet.header.score[0] == most]
    if len(best) > 1 and most:
        names = ", ".join(quoted(sheet.name) for sheet in best[:10])
        raise InputError(f"Several sheets hold a table: {names}; choose one with --sheet")
    return best[0]


def _source_of(sheet: _Sheet) -> Source:
    top, height = sheet.header.rows_taken, sheet.text.height - sheet.header.rows_taken
    body = sheet.facts.cells.with_columns(pl.col("row") - top).filter(pl.col("row").is_between(0, height - 1))
    by_column = body.partition_by("column", as_dict=True)
    columns, numerals = [], set()
    for place, name in enumerate(sheet.header.columns()):
        number = sheet.first_column + place
        facts = by_column.get((number,), body.clear())
        cells = _typed(sheet.text[top:, place].alias(name), facts)
        if facts["percent"].any():
            numerals.add(name)
        source_rows = np.arange(height)
        for column, first, last in sheet.facts.merges:
            if column == number and first >= top:
                source_rows[first - top : last - top + 1] = first - top
        columns.append(cells.gather(source_rows))
    chunk = Chunk.numbered(pl.DataFrame(columns), top + 1).without_empty_rows()
    return Source(iter([chunk]), Origin(frozenset(numerals)), sheet.header.notes(), sheet.header.unnamed())


def _typed(text: pl.Series, facts: pl.DataFrame) -> pl.Series:
    """A column of only numbers or only dates gets that type. In a mixed one each cell keeps its own."""
    is_moment = text.str.contains(_MOMENT).fill_null(False)
    numbers = facts.filter((facts["type"] == "n") & ~is_moment.gather(facts["row"]) & (facts["value"] != ""))
    errors = facts.filter(type="e")
    values = numbers["value"].cast(pl.Float64, strict=False)
    if errors.is_empty() and (filled := text.count()):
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
    for row, digit in facts.filter(type="b").select("row", "value").iter_rows():
        cells[row] = digit == "1"
    return column_of(text.name, cells)


def _is_whole(value: float) -> bool:
    return value.is_integer() and abs(value) < _LARGEST_EXACT_WHOLE
