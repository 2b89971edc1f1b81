"""Writes tables."""

import sys
from pathlib import Path

import polars as pl


def write_table(frame: pl.DataFrame, path: Path | None) -> None:
    frame.write_csv(path or sys.stdout.buffer)
