"""Reads a whole table into columns."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from pavecast.columns import Labels, Sections
from pavecast.errors import InputError
from pavecast.fields import Field
from pavecast.tables.options import TableOptions


def read_sections(path: Path, fields: Sequence[Field], options: TableOptions | None = None) -> Sections:
    frame = pl.read_csv(path, infer_schema=False)
    sections = Sections(frame.height, {}, {})
    for field in fields:
        if field.name not in frame.columns:
            if field.required:
                raise InputError(f"The table has no column {field.name}")
        elif field.kind == "text":
            sections.labels[field.name] = Labels.of(frame[field.name].to_list())
        else:
            cells = frame[field.name].str.to_date() if field.kind == "date" else frame[field.name]
            sections.numbers[field.name] = cells.to_physical().cast(pl.Float64, strict=False).to_numpy()
    return sections
