"""What the workbook library leaves out of a sheet: its extent, formats, errors, formulas and merges."""

import posixpath
import re
import zipfile
from collections.abc import Callable, Sequence
from html import unescape
from typing import NamedTuple
from xml.etree import ElementTree

import polars as pl

from pavecast.tables.options import TableLimits

_BUILT_IN_PERCENT_FORMATS = {"9", "10"}
# A cell's opening tag, any formula, and its value. Some programs give every tag a prefix.
_FILLED_CELL = (
    r"<(?:\w+:)?c(?:\s[^>]*[^/>])?>"
    r"(?:\s*<(?:\w+:)?f[^>]*>[^<]*(?:</(?:\w+:)?f>)?)?"
    r"\s*<(?:\w+:)?(?:v|is)(?:\s[^>]*)?>[^<]*"
)
_DOWNWARD_MERGE = re.compile(r'mergeCell ref="([A-Z]{1,3})(\d{1,7}):[A-Z]+(\d{1,7})"')
_BUILT_IN_TIME_FORMATS = {"18", "19", "20", "21", "45", "46", "47"}
_FORMULA_CELL = re.compile(
    r"""<(?:\w+:)?c\s(?=[^>]*\br="([A-Z]{1,3})(\d{1,7})")([^>]*)>\s*<(?:\w+:)?f[^>]*>([^<]*)(?:</(?:\w+:)?f>)?"""
    r"""\s*(?:<(?:\w+:)?v>([^<]*))?"""
)
_HIDDEN_ROW = re.compile(r"""<(?:\w+:)?row\s[^>]*hidden=["'](?:1|true)[^>]*(?<!/)>""")
_LITERALS_IN_A_FORMAT = re.compile(r'"[^"]*"|\\.')


class SheetFacts(NamedTuple):
    """`cells` has the row and column (from 0), type, value, and percent or time format of each cell."""

    cells: pl.DataFrame
    # Column, first row and last row.
    merges: list[tuple[int, int, int]]
    # Column, row and text of each formula that was never calculated.
    formulas: Sequence[tuple[int, int, str]] = ()
    hidden_rows: int = 0


class WorkbookXml:
    def __init__(self, archive: zipfile.ZipFile, limits: TableLimits) -> None:
        self._archive, self._limits = archive, limits
        targets = {one.get("Id"): one.get("Target", "") for one in self._part("xl/_rels/workbook.xml.rels")}
        sheets = self._part("xl/workbook.xml").findall("{*}sheets/{*}sheet")
        self.paths = {
            sheet.get("name", ""): posixpath.join("/xl", targets[link]).lstrip("/")
            for sheet in sheets
            for key, link in sheet.items()
            if key.endswith("}id")
        }
        self.visible = [
            sheet.get("name", "") for sheet in sheets if sheet.get("state", "visible") == "visible"
        ]
        self._percent_styles = self._styles(_BUILT_IN_PERCENT_FORMATS, lambda code: "%" in code)
        self._time_styles = self._styles(_BUILT_IN_TIME_FORMATS, _shows_time_alone)
        self._asks_for_calculation = b'fullCalcOnLoad="1"' in self._bytes("xl/workbook.xml")
        shared = re.split(rb"</(?:\w+:)?si>|<(?:\w+:)?si/>", self._bytes("xl/sharedStrings.xml"))
        self._shared_text_bytes = pl.Series(map(len, shared), dtype=pl.Int64)

    def _bytes(self, path: str) -> bytes:
        return self._archive.read(path) if path in self._archive.namelist() else b""

    def _part(self, path: str) -> ElementTree.Element:
        return ElementTree.fromstring(self._bytes(path) or b"<none/>")

    def _styles(self, built_in: set[str], fits: Callable[[str], bool]) -> list[str]:
        styles = self._part("xl/styles.xml")
        formats = built_in | {
            one.get("numFmtId", "")
            for one in styles.iterfind("{*}numFmts/{*}numFmt")
            if fits(_LITERALS_IN_A_FORMAT.sub("", one.get("formatCode", "")))
        }
        cell_styles = styles.iterfind("{*}cellXfs/{*}xf")
        return [str(index) for index, style in enumerate(cell_styles) if style.get("numFmtId") in formats]

    def facts(self, sheet: str) -> SheetFacts:
        """Also refuses a sheet that would not fit the limits once every cell in its extent is held."""
        xml = self._archive.read(self.paths[sheet]).decode()
        tag = pl.col("tag").str
        letters = tag.extract(r"""\sr=["']([A-Z]+)""")
        style = tag.extract(r"""\ss=["']([0-9]+)""")
        cells = (
            pl.DataFrame({"tag": [xml]})
            .select(tag.extract_all(_FILLED_CELL).explode().drop_nulls())
            .select(
                row=tag.extract(r"""\sr=["'][A-Z]+([0-9]+)""").cast(pl.Int64) - 1,
                column=letters,
                type=tag.extract(r"""\st=["'](\w+)""").fill_null("n"),
                value=tag.extract(r">([^<>]*)$"),
                percent=style.is_in(self._percent_styles).fill_null(False),
                time=style.is_in(self._time_styles).fill_null(False),
            )
            .drop_nulls("row")
        )
        numbers = {name: _column_number(name) for name in cells["column"].unique()}
        cells = cells.with_columns(pl.col("column").replace_strict(numbers, return_dtype=pl.Int64))
        if cells.height:
            rows, columns = cells.select(pl.col("row", "column").max() + 1).row(0)
            last = f"{max(numbers, key=numbers.__getitem__)}{rows}"
            self._limits.check_cells(2 * rows * columns, f"its cells reach {last}, so clear any stray ones")
            shared = cells.filter(type="s")["value"].cast(pl.Int64)
            self._limits.check_bytes(int(self._shared_text_bytes.gather(shared).sum()), "save it as CSV")
        merges = [
            (_column_number(c), int(top) - 1, int(end) - 1) for c, top, end in _DOWNWARD_MERGE.findall(xml)
        ]
        hidden_rows = len(_HIDDEN_ROW.findall(xml)) if "hidden=" in xml else 0
        return SheetFacts(cells, [x for x in merges if x[2] > x[1]], self._uncalculated(xml), hidden_rows)

    def _uncalculated(self, xml: str) -> list[tuple[int, int, str]]:
        """A program that writes formulas but cannot work them out saves no value, or else 0 for them all."""
        found = _FORMULA_CELL.findall(xml) if "f>" in xml else []
        calculated = {
            letters for letters, *_, value in found if value != "0" or not self._asks_for_calculation
        }
        return [
            (_column_number(letters), int(row) - 1, f"={unescape(formula)}")
            for letters, row, attributes, formula, value in found
            if letters not in calculated or not (value or 't="str"' in attributes)
        ]


def _shows_time_alone(code: str) -> bool:
    letters = re.sub(r"\[[^hms\]]+\]|am/pm", "", code.lower())
    return ":" in letters and not re.search("[dy]", letters)


def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(letters[::-1][:5])) - 1
