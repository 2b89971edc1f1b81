"""The table formats, with their suffixes and media types."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from pavecast.errors import InputError, LimitError, quoted

FormatName = Literal["csv", "tsv", "xlsx", "parquet", "arrow", "arrows", "jsonl", "geojson", "gpkg"]
# Below the header.
WORKBOOK_ROWS = 1_048_575


@dataclass(frozen=True, slots=True)
class Format:
    """The first suffix and media type are the ones written. A `nested` format can hold a list in a cell."""

    name: FormatName
    title: str
    suffixes: tuple[str, ...]
    media_types: tuple[str, ...]
    nested: bool = True

    @property
    def media_type(self) -> str:
        return self.media_types[0]


class SentFile(NamedTuple):
    """One of a request's files, with the name of the `table` that it holds."""

    table: str
    content: bytes
    form: Format
    charset: str | None = None


CSV = Format("csv", "CSV", (".csv",), ("text/csv", "application/csv"), nested=False)
TSV = Format("tsv", "TSV", (".tsv", ".tab"), ("text/tab-separated-values",), nested=False)
XLSX = Format(
    "xlsx",
    "an Excel workbook",
    (".xlsx",),
    ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",),
    nested=False,
)
PARQUET = Format(
    "parquet", "Parquet", (".parquet", ".pq"), ("application/vnd.apache.parquet", "application/x-parquet")
)
ARROW_FILE = Format("arrow", "an Arrow file", (".arrow", ".feather"), ("application/vnd.apache.arrow.file",))
ARROW_STREAM = Format("arrows", "an Arrow stream", (".arrows",), ("application/vnd.apache.arrow.stream",))
JSON_LINES = Format(
    "jsonl", "JSON Lines", (".jsonl", ".ndjson"), ("application/jsonl", "application/x-ndjson")
)
GEOJSON = Format("geojson", "GeoJSON", (".geojson",), ("application/geo+json",))
GEOPACKAGE = Format("gpkg", "a GeoPackage", (".gpkg",), ("application/geopackage+sqlite3",), nested=False)

FORMATS = {
    form.name: form
    for form in (CSV, TSV, XLSX, PARQUET, ARROW_FILE, ARROW_STREAM, JSON_LINES, GEOJSON, GEOPACKAGE)
}
BY_MEDIA_TYPE = {media_type: form for form in FORMATS.values() for media_type in form.media_types}
# These are read and not written. Their first bytes say which they are.
READ_ONLY_MEDIA_TYPES = (
    "application/vnd.ms-excel",
    "application/vnd.ms-excel.sheet.binary.macroenabled.12",
    "application/vnd.oasis.opendocument.spreadsheet",
    "application/zip",
)
BY_SUFFIX = {suffix: form for form in FORMATS.values() for suffix in form.suffixes}

SHAPEFILE_OPENING = b"\0\0\x27\x0a"
_BY_OPENING = {
    b"PK\x03\x04": XLSX,
    b"\xd0\xcf\x11\xe0": XLSX,
    b"PAR1": PARQUET,
    b"SQLite format 3\0": GEOPACKAGE,
    b"ARROW1": ARROW_FILE,
    b"\xff\xff\xff\xff": ARROW_STREAM,
}
_NOT_TABLES = {
    b"%PDF-": "a PDF",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"GIF89a": "an image",
    b"II*\0": "an image",
    b"MM\0*": "an image",
    b"{\\rtf": "a text document",
    b"\x1f\x8b": "a gzip archive",
    b"7z\xbc\xaf": "a 7-Zip archive",
    b"\0\x01\0\0Standard ": "an Access database",
}


def not_a_table(what: str) -> InputError:
    return InputError(f"This is {what}, which Pavecast does not read; save its table as CSV or .xlsx")


def format_to_write(path: Path) -> Format:
    if form := BY_SUFFIX.get(path.suffix.lower()):
        return form
    suffixes = ", ".join(form.suffixes[0] for form in FORMATS.values())
    raise InputError(f"Cannot tell which format to write from {quoted(path.name)}; end it with {suffixes}")


def format_to_read(opening: bytes, named: Format | None) -> Format:
    """Binary formats go by their first bytes, as a pipe has no name and `.arrow` is used for two."""
    for magic, what in _NOT_TABLES.items():
        if opening.startswith(magic):
            raise not_a_table(what)
    if opening.startswith(SHAPEFILE_OPENING):
        raise InputError("This is one part of a shapefile; zip it with its .shx, .dbf and .prj files")
    for magic, form in _BY_OPENING.items():
        if opening.startswith(magic):
            return form
    if named:
        return named
    text = b"".join(opening.removeprefix(b"\xef\xbb\xbf").split())
    if text.startswith(b"[{"):
        raise InputError(
            "This is a JSON array; save it as JSON Lines, with one object on each line, or as CSV"
        )
    if text.startswith(b"{"):
        return GEOJSON if b'"FeatureCollection"' in opening or b'"features"' in opening else JSON_LINES
    return CSV


def too_long_for_a_workbook() -> LimitError:
    return LimitError(
        f"The result has more than the {WORKBOOK_ROWS:,} rows of a workbook; write CSV or Parquet"
    )
