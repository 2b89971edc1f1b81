"""Flags that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import orjson
import pydantic
from cyclopts import Group, Parameter

from pavecast.tables.formats import FormatName
from pavecast.tables.options import TableOptions

TableFile = Annotated[
    Path,
    Parameter(
        help="CSV, a workbook, Parquet, Arrow, JSON Lines or a GIS layer; - for standard input.",
        allow_leading_hyphen=True,
    ),
]
OutFile = Annotated[
    Path | None, Parameter(help="The file to write, in the format of its suffix; else standard output.")
]
OutFormat = Annotated[FormatName | None, Parameter(help="The format to write, where no suffix says it.")]


class FileOptions(TableOptions):
    """Only a command takes a saved reading by its path. The service must open no file that a client names."""

    reading: str | None = pydantic.Field(None, description="A file that `convert --save-reading` wrote.")

    @classmethod
    def _loaded(cls, reading: Any) -> Any:
        try:
            return orjson.loads(reading if reading.startswith("{") else Path(reading).read_bytes())
        except OSError as error:
            raise ValueError(error) from None


TableFlags = Annotated[FileOptions, Parameter(name="*", group=Group("Reading the table"), negative=())]
USUAL_TABLE = FileOptions()
