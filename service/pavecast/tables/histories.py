"""Gathers the histories in a table of any length, whose rows may come in any order.

The table is read once and set aside in a scratch file. A short record of each row is shelved by its id, so
that a few ids at a time can be resolved. Then the table is replayed, less the surveys that are superseded.
"""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, pairwise
from typing import IO, Any

import numpy as np

from pavecast.columns import Codes
from pavecast.errors import PavecastError
from pavecast.history.gathering import Histories, with_past
from pavecast.history.identity import Records
from pavecast.jobs.contract import Job
from pavecast.tables.batch import Batch
from pavecast.tables.table import Table

_ID_SHELVES = 1024
_RECORDS_AT_ONCE = 250_000
_SCRATCH_BYTES_IN_MEMORY = 2**25
# Of the whole run, for the progress bar.
_READING_SHARE = 0.3

# With the fraction of the work that is done once it is scored, if that is known.
Batches = Iterator[tuple[Batch, float | None]]


def section_batches(table: Table, job: Job[Any]) -> Batches:
    """The rows that get an answer, in order. There is at least one batch."""
    batches = ((table.reader.read(chunk), chunk.fraction_read) for chunk in table.chunks)
    if job.histories is None or table.reader.layout.id_header is None:
        yield from batches
        return
    first, second = next(batches), next(batches, None)
    if second is None:
        yield first[0].answered(*job.gather(first[0].sections)), first[1]
    else:
        yield from _gathered(chain([first, second], batches), job.histories)


def _gathered(batches: Batches, histories: Histories) -> Batches:
    with _scratch_file() as set_aside, _scratch_file() as by_id_file, _scratch_file() as by_batch_file:
        by_id, starts = _Shelves(by_id_file, _ID_SHELVES), [0]
        for batch, _ in batches:
            records = histories.records(batch.sections, starts[-1])
            by_id.add(records, records["id"] % _ID_SHELVES)
            pickle.dump(batch, set_aside, pickle.HIGHEST_PROTOCOL)
            starts.append(starts[-1] + batch.sections.size)

        by_batch, is_kept = _Shelves(by_batch_file, len(starts)), np.ones(starts[-1], np.bool_)
        step = max(1, _ID_SHELVES * _RECORDS_AT_ONCE // max(starts[-1], 1))
        for shelf in range(0, _ID_SHELVES, step):
            dropped_rows, kept = histories.resolve(by_id.take(shelf, shelf + step))
            is_kept[dropped_rows] = False
            by_batch.add(kept, np.searchsorted(starts, kept["row"], "right") - 1)

        set_aside.seek(0)
        for number, (start, stop) in enumerate(pairwise(starts)):
            batch = pickle.load(set_aside)
            found = with_past(batch.sections, is_kept[start:stop], by_batch.take(number, number + 1), start)
            if found[0].size or stop == starts[-1]:
                yield (
                    batch.answered(*found),
                    _READING_SHARE + (1 - _READING_SHARE) * stop / max(starts[-1], 1),
                )


class _Shelves:
    """Records in a file, each on a numbered shelf."""

    def __init__(self, file: IO[bytes], count: int) -> None:
        self._file, self._count = file, count
        # For each lot that was added, where its part of each shelf starts in the file.
        self._offsets: list[Codes] = []

    def add(self, records: Records, shelves: Codes) -> None:
        self._dtype = records.dtype
        sizes = np.bincount(shelves, minlength=self._count) * records.itemsize
        self._offsets.append(self._file.seek(0, 2) + np.append(0, sizes.cumsum()))
        self._file.write(records[shelves.argsort()].tobytes())

    def take(self, start: int, stop: int) -> Records:
        pieces = []
        for offsets in self._offsets:
            self._file.seek(offsets[start])
            pieces.append(self._file.read(offsets[min(stop, self._count)] - offsets[start]))
        return np.frombuffer(b"".join(pieces), self._dtype)


@contextmanager
def _scratch_file() -> Iterator[IO[bytes]]:
    """It has no name, so nothing else can read or change it, and nothing stays however the process ends."""
    try:
        with tempfile.SpooledTemporaryFile(_SCRATCH_BYTES_IN_MEMORY) as file:
            yield file
    except OSError as error:
        raise PavecastError(
            f"Cannot set the table aside in the temporary folder: {error.strerror or error}. "
            "Set TMPDIR to a folder with room for five times the table as CSV"
        ) from None
