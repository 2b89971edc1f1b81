"""Writes a table in any format. A file appears whole or not at all."""

import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import polars as pl

from pavecast.errors import InputError, PavecastError, quoted
from pavecast.jobs.contract import SummaryTable
from pavecast.results import Column
from pavecast.tables.formats import CSV, Format, format_to_write
from pavecast.tables.options import TableOptions
from pavecast.tables.sinks.columnar import write_columnar
from pavecast.tables.sinks.delimited import write_delimited
from pavecast.tables.sinks.joining import columns_frame, summary_frame
from pavecast.tables.sinks.records import write_geojson, write_json_lines
from pavecast.tables.sinks.run_description import RunDescription
from pavecast.tables.sinks.us_units import in_units
from pavecast.tables.sources.source import Origin


def write_table(frame: pl.DataFrame, path: Path | None, options: TableOptions | None = None) -> None:
    """In the format that the suffix names; with no path, as CSV to standard output."""
    form = format_to_write(path) if path else CSV
    with whole_file(path) as file:
        write_frames(iter([frame]), file, form, Origin(), options or TableOptions())


def write_totals(totals: SummaryTable, file: BinaryIO, form: Format, options: TableOptions) -> None:
    write_frames(iter([summary_frame(totals.rows())]), file, form, Origin(), options)


def write_works(
    works: Mapping[str, Column], file: BinaryIO, form: Format, options: TableOptions, report: RunDescription
) -> None:
    write_frames(iter([columns_frame(works)]), file, form, Origin(keys=("id",)), options, report)


def write_frames(
    frames: Iterator[pl.DataFrame],
    file: BinaryIO,
    form: Format,
    origin: Origin,
    options: TableOptions,
    report: RunDescription | None = None,
) -> None:
    """There is at least one frame, and all have the same columns."""
    if options.written_units == "us":
        frames = (in_units(x, "us", report.results_among(x.columns) if report else None) for x in frames)
    if origin.geometry and form.name in ("csv", "tsv", "xlsx", "jsonl"):
        frames = map(origin.geometry.with_wkt, frames)
    try:
        _write(frames, file, form, origin, options, report)
    except pl.exceptions.PanicException as error:
        # Parquet and Arrow can hold values, such as a date in the year 3,000,000, that polars cannot print.
        raise InputError(f"The table cannot be written as {form.title}: {quoted(error, 100)}") from None


def _write(
    frames: Iterator[pl.DataFrame],
    file: BinaryIO,
    form: Format,
    origin: Origin,
    options: TableOptions,
    report: RunDescription | None,
) -> None:
    match form.name:
        case "csv" | "tsv":
            write_delimited(frames, file, "," if form == CSV else "\t", options.csv_formulas == "escape")
        case "xlsx":
            # Only a workbook pays for the workbook library's start-up.
            from pavecast.tables.sinks.workbook import write_workbook

            write_workbook(frames, file, origin, report and replace(report, units=options.written_units))
        case "gpkg":
            from pavecast.tables.sinks.layers import write_geopackage

            write_geopackage(frames, file, origin, options)
        case "jsonl":
            write_json_lines(frames, file)
        case "geojson":
            write_geojson(frames, file, origin, options)
        case _:
            write_columnar(frames, file, form, origin.geometry)


@contextmanager
def whole_file(path: Path | None) -> Iterator[BinaryIO]:
    """A hidden file beside `path` that takes its place once complete; with no path, standard output."""
    try:
        if path is None:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif path.exists() and not path.is_file():
            with path.open("wb") as device:
                yield device
        else:
            yield from _replacing(path.resolve())
    except OSError as error:
        # Polars gives the system's reason as text alone.
        if isinstance(error, BrokenPipeError) or "Broken pipe" in str(error):
            raise BrokenPipeError from None
        raise PavecastError(f"Cannot write {path or 'the output'}: {error.strerror or error}") from None


def refuse_unwritable(path: Path) -> None:
    """For before the work. On Windows, a file that is open in Excel cannot be opened or replaced."""
    try:
        if path.is_file() or path.is_dir():
            path.open("r+b").close()
        if path.is_file() or not path.exists():
            (trial := _partial(path.resolve())).touch(exist_ok=False)
            trial.unlink()
    except OSError as error:
        advice = ". If it is open in Excel or another program, close it" * path.is_file()
        raise PavecastError(f"Cannot write {path}: {error.strerror}{advice}") from None


def _partial(target: Path) -> Path:
    return target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}.part")


def _replacing(target: Path) -> Iterator[BinaryIO]:
    partial = _partial(target)
    try:
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
