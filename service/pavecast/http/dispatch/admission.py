"""Bounds what a worker holds, so that overload gives 503 and not unbounded memory."""

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

from pavecast.errors import LimitError
from pavecast.http.inference.requests import SMALL_BODY_BYTES
from pavecast.http.replies import HttpError, no_scratch_room
from pavecast.http.settings import MEGABYTE, Settings

_MOST_IN_MEMORY_BYTES, _PIECE_BYTES = 48 * MEGABYTE, 1 << 20


class ClientLeftError(Exception):
    """The connection closed before the answer."""


class Spool:
    """A body or an answer. What the worker has no memory for waits in a file that has no name."""

    def __init__(self, large_ones: set["Spool"]) -> None:
        self.size = self._memory_bytes = 0
        self._large_ones, self._pieces = large_ones, list[bytes]()
        self._file: IO[bytes] | None = None

    def write(self, piece: bytes) -> None:
        self.size += len(piece)
        if is_large := self.size > SMALL_BODY_BYTES:
            self._large_ones.add(self)
        held_bytes = sum(spool._memory_bytes for spool in list(self._large_ones)) if is_large else 0
        if self._file is None and held_bytes + len(piece) <= _MOST_IN_MEMORY_BYTES:
            self._pieces.append(piece)
            self._memory_bytes += len(piece)
            return
        try:
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            self._file.write(piece)
            self._file.flush()
        except OSError:
            raise no_scratch_room() from None

    def __iter__(self) -> Iterator[bytes]:
        yield from self._pieces
        if self._file:
            self._file.seek(0)
            while piece := self._file.read(_PIECE_BYTES):
                yield piece

    def clear(self) -> None:
        if self._file:
            with suppress(OSError):
                self._file.close()
        self._large_ones.discard(self)
        self._pieces, self._file, self.size, self._memory_bytes = [], None, 0, 0


class Capacity:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.spools = settings, set[Spool]()
        self.requests = self.bytes = 0


class Admission:
    """One request's share of the capacity. Small bodies are free, so large ones cannot crowd them out."""

    def __init__(self, capacity: Capacity) -> None:
        if capacity.requests >= capacity.settings.max_requests:
            raise _busy()
        capacity.requests += 1
        self._capacity, self._bytes = capacity, 0
        self.body, self.answer = Spool(capacity.spools), Spool(capacity.spools)

    def release(self) -> None:
        self._capacity.requests -= 1
        self._capacity.bytes -= self._bytes
        if self.answer.size or self.body.size > SMALL_BODY_BYTES:
            self.body.clear()
            self.answer.clear()

    def hold(self, byte_count: int) -> None:
        """Count this much as held from now on, whether or not it fits."""
        self._capacity.bytes += byte_count - self._bytes
        self._bytes = byte_count

    def require_room(self, byte_count: int) -> None:
        """A request that is alone always fits."""
        others = self._capacity.bytes - self._bytes
        if others and others + byte_count > self._capacity.settings.max_buffered_mb * MEGABYTE:
            raise _busy()

    async def read_body(self, declared_bytes: int, receive: Any) -> None:
        self._check(declared_bytes)
        while (message := await receive())["type"] == "http.request":
            self._check(self.body.size + len(message["body"]))
            self.body.write(message["body"])
            # Only bytes that have come are counted, so a stalled client reserves nothing.
            if self.body.size > SMALL_BODY_BYTES:
                self.hold(self.body.size)
            if not message["more_body"]:
                return
        raise ClientLeftError

    def _check(self, body_bytes: int) -> None:
        if body_bytes > (most_mb := self._capacity.settings.max_body_mb) * MEGABYTE:
            raise LimitError(
                f"A body may have {most_mb:g} MB; split it, or score the file with the command line"
            )
        if body_bytes > SMALL_BODY_BYTES:
            self.require_room(body_bytes)


def _busy() -> HttpError:
    return HttpError(503, "The service is busy; try again in a moment")
