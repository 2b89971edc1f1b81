"""Runs a job over a table of any size, a batch at a time."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from pavecast.columns import Codes, Faults
from pavecast.errors import LimitError
from pavecast.jobs.contract import Job, Options, Summary
from pavecast.results import Flag, FlagBits
from pavecast.tables.formats import WORKBOOK_ROWS, XLSX, Format, too_long_for_a_workbook
from pavecast.tables.histories import section_batches
from pavecast.tables.options import TableLimits
from pavecast.tables.sinks.joining import joined
from pavecast.tables.table import Table

_MOST_FAILURES_LISTED = 5


@dataclass
class RunCounts:
    """What a run found. `failures` has, for each error, the first row that had it and how many did."""

    rows: int = 0
    # Those that get no answer, as a later survey of their section does.
    earlier_rows: int = 0
    failures: dict[str, tuple[int, int]] = field(default_factory=dict)
    flags: Counter[Flag] = field(default_factory=Counter)
    summary: Summary | None = None

    @property
    def failed(self) -> int:
        return sum(count for _, count in self.failures.values())

    def add_rows(self, faults: Faults, row_numbers: Codes) -> None:
        self.rows += faults.size
        if faults.codes is None:
            return
        messages = faults.messages().names
        codes, firsts, sizes = np.unique(faults.codes, return_index=True, return_counts=True)
        for code, at, count in zip(codes.tolist(), firsts.tolist(), sizes.tolist(), strict=True):
            if code >= 0:
                first, before = self.failures.get(messages[code], (int(row_numbers[at]), 0))
                self.failures[messages[code]] = first, before + count

    def add_flags(self, bits: FlagBits) -> None:
        present = int(np.bitwise_or.reduce(bits))
        self.flags.update({flag: int(np.count_nonzero(bits & int(flag))) for flag in Flag if present & flag})

    def failure_lines(self) -> list[str]:
        found = sorted(self.failures.items(), key=lambda item: item[1])
        lines = [
            f"row {first:,}{f' and {count - 1:,} more' if count > 1 else ''}, {message}"
            for message, (first, count) in found[:_MOST_FAILURES_LISTED]
        ]
        return [*lines, "and others: see the error column"] if len(found) > len(lines) else lines


def refuse_if_too_long(table: Table, form: Format, rows_each: int = 1) -> None:
    """Only a workbook has a last row, and that is found out before any row is worked on."""
    if form == XLSX:
        try:
            table.hold(TableLimits(rows=WORKBOOK_ROWS // rows_each, unpacked_bytes=2**62))
        except LimitError:
            raise too_long_for_a_workbook() from None


def scored_frames(
    table: Table,
    job: Job[Any],
    options: Options,
    nested: bool,
    counts: RunCounts,
    show_progress: Callable[[float | None], None],
) -> Iterator[pl.DataFrame]:
    """The rows that get an answer, with their results, in order. There is at least one frame."""
    for batch, fraction_done in section_batches(table, job):
        for rows, sections, results in job.run_in_batches(batch.sections, options, batch.kept.width):
            counts.add_rows(results.faults, batch.row_numbers[rows])
            counts.add_flags(results.flags)
            if counts.summary is not None:
                counts.summary.add(sections, results)
            yield joined(batch.kept[rows], results, nested, job.outputs)
        show_progress(fraction_done)
    table.reader.refuse_if_all_left_out()
    counts.earlier_rows = table.reader.rows_read - counts.rows
