"""Where a command's table goes, and what the command says about the run."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Self

import polars as pl

from pavecast.cli.text_table import text_table
from pavecast.errors import InputError
from pavecast.results import FLAG_MEANINGS
from pavecast.tables.formats import CSV, FORMATS, Format, FormatName, format_to_write
from pavecast.tables.options import TableOptions, UnitSystem
from pavecast.tables.scoring import RunCounts
from pavecast.tables.sinks.run_description import RunDescription
from pavecast.tables.sinks.us_units import in_units
from pavecast.tables.sinks.writing import refuse_unwritable, whole_file, write_frames
from pavecast.tables.sources.source import Origin
from pavecast.tables.table import STANDARD_INPUT, Table, print_notes

EXIT_ROWS_FAILED = 1
_MOST_ROWS_SHOWN = 24


class Destination(NamedTuple):
    path: Path | None
    form: Format
    # A terminal gets a table to read, unless a format was asked for.
    is_terminal: bool

    @classmethod
    def of(cls, path: Path | None, format_name: FormatName | None) -> Self:
        path = None if path == STANDARD_INPUT else path
        form = FORMATS[format_name] if format_name else format_to_write(path) if path else CSV
        return cls(path, form, path is None and format_name is None and sys.stdout.isatty())

    def write(
        self,
        frames: Iterator[pl.DataFrame],
        origin: Origin,
        options: TableOptions,
        report: RunDescription | None = None,
        write_the_rest: Callable[[], None] = lambda: None,
    ) -> None:
        """With a `report`, a terminal is shown only its key answers.

        The file takes its place only once the run's other file has been written too.
        """
        if self.is_terminal:
            _show(frames, origin, options.written_units, report)
            write_the_rest()
            return
        with whole_file(self.path) as file:
            write_frames(frames, file, self.form, origin, options, report)
            file.flush()
            write_the_rest()


def refuse_overwriting(source: Path, *targets: Path | None) -> None:
    named = [target for target in targets if target and target != STANDARD_INPUT]
    if len({target.resolve() for target in named}) < len(named):
        raise InputError(f"Two outputs would both be written to {named[0]}; give each its own name")
    for path in named:
        refuse_unwritable(path)
    for target in targets:
        with suppress(OSError):
            read = os.fstat(0) if source == STANDARD_INPUT else source.stat()
            written = target.stat() if target else os.fstat(1)
            if read.st_size and os.path.samestat(read, written):
                raise InputError(f"{target or 'Standard output'} is the input; write to another file")


@contextmanager
def progress(destination: Destination) -> Iterator[Callable[[float | None], None]]:
    """A bar, on a terminal that the table is not going to. None is an unknown fraction."""
    if not sys.stderr.isatty() or (destination.path is None and sys.stdout.isatty()):
        yield lambda _: None
        return
    # Only a run that someone watches pays for the library's start-up.
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Working", total=None)
        yield lambda fraction: bar.update(task, completed=fraction, total=None if fraction is None else 1)


def finish(verb: str, table: Table, counts: RunCounts, allow_failed_rows: bool = False) -> None:
    print_notes(table.notes())
    if counts.earlier_rows:
        print_notes(
            [f"{counts.earlier_rows:,} more rows are history: a section is answered on its latest row"]
        )
    lines = [
        f"{flag.name.lower()} ({count:,}): {FLAG_MEANINGS[flag]}" for flag, count in counts.flags.items()
    ]
    done = (
        f"{verb} {counts.rows - counts.failed:,} of {counts.rows:,} {'row' if counts.rows == 1 else 'rows'}"
    )
    lines.append(f"{done}; {counts.failed:,} failed:" if counts.failed else f"{done}.")
    print(*lines, *(f"  {line}" for line in counts.failure_lines()), sep="\n", file=sys.stderr)
    if counts.failed and not (allow_failed_rows and counts.failed < counts.rows):
        sys.exit(EXIT_ROWS_FAILED)


def _show(
    frames: Iterator[pl.DataFrame], origin: Origin, units: UnitSystem, report: RunDescription | None
) -> None:
    first = next(frames)
    rows = first.height + sum(frame.height for frame in frames)
    shown = first.head(_MOST_ROWS_SHOWN)
    wanted = [*origin.keys, *report.answers_among(shown.columns)] if report else shown.columns
    names = [name for name in dict.fromkeys(wanted) if name in shown.columns and shown[name].count()]
    results = report.results_among(names) if report else None
    print(text_table(in_units(shown.select(names), units, results)))
    if rows > shown.height or len(names) < first.width:
        part = f"{shown.height:,} of {rows:,} rows and {len(names)} of {first.width} columns"
        print(f"Shown: {part}; --out FILE writes all.", file=sys.stderr)
