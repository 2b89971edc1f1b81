"""Shows how a table was read, and saves that for the next one."""

import sys
from pathlib import Path

import orjson
import polars as pl

from pavecast.cli.text_table import text_table
from pavecast.errors import quoted
from pavecast.tables.reading import Reading
from pavecast.tables.sinks.writing import whole_file


def print_briefly(reading: Reading) -> None:
    """Only the columns that were not under their standard names."""
    read = [
        f"{quoted(column.header)} as {column.field}"
        + (f" (from {column.unit}{', assumed' * (column.why == 'assumed')})" if column.unit else "")
        for column in reading.columns
        if column.field and (column.header != column.field or column.why == "mapped")
    ]
    if read:
        print(f"Read {', '.join(read)}.", file=sys.stderr)


def print_in_full(reading: Reading) -> None:
    rows = [(x.header, x.field, x.unit, x.why, " | ".join(x.samples)) for x in reading.columns]
    schema = dict.fromkeys(("header", "field", "unit", "why", "values"), pl.String)
    print(text_table(pl.DataFrame(rows, schema, orient="row")), file=sys.stderr)


def save(reading: Reading, path: Path | None) -> None:
    if path is None:
        return
    with whole_file(path) as file:
        file.write(orjson.dumps(reading.as_data(), option=orjson.OPT_INDENT_2))
