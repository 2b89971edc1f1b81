"""Flags that several commands share."""

from pathlib import Path
from typing import Annotated

from cyclopts import Group, Parameter

from pavecast.tables.formats import FormatName
from pavecast.tables.options import TableOptions

TableFile = Annotated[
    Path,
    Parameter(
        help="CSV, TSV, xlsx, Parquet, Arrow, JSON Lines or GeoJSON; - for standard input.",
        allow_leading_hyphen=True,
    ),
]
OutFile = Annotated[
    Path | None, Parameter(help="The file to write, in the format of its suffix; else standard output.")
]
OutFormat = Annotated[FormatName | None, Parameter(help="The format to write, where no suffix says it.")]
TableFlags = Annotated[TableOptions, Parameter(name="*", group=Group("Reading the table"), negative=())]
USUAL_TABLE = TableOptions()
