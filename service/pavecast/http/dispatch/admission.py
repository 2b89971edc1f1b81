"""Bounds what a worker holds, so that overload gives 503 and not unbounded memory."""

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any

from pavecast.errors import LimitError
from pavecast.http.inference.calls import SMALL_BODY_BYTES
from pavecast.http.replies import HttpError, no_scratch_room
from pavecast.http.settings import MEGABYTE, Settings

_MOST_IN_MEMORY_BYTES, _PIECE_BYTES = 48 * MEGABYTE, 1 << 20
_BUSY = "The service is busy; try again in a moment"


class ClientLeftError(Exception):
    """The connection closed before the answer."""


@dataclass(slots=True)
class Capacity:
    """What one worker holds now. Small bodies count no bytes, so large ones cannot crowd them out."""

    settings: Settings
    requests: int = 0
    bytes: int = 0
    memory_bytes: int = 0


class Spool:
    """A body or an answer. What the worker has no memory for waits in a file that has no name."""

    def __init__(self, capacity: Capacity) -> None:
        self.size = self.held_bytes = self._memory_bytes = 0
        self._capacity, self._pieces = capacity, list[Any]()
        self._file: IO[bytes] | None = None

    def hold(self, byte_count: int) -> None:
        """Count this much against the capacity from now on, whether or not it fits."""
        self._capacity.bytes += byte_count - self.held_bytes
        self.held_bytes = byte_count

    def write(self, piece: bytes | bytearray) -> None:
        self.size += len(piece)
        if self.size <= SMALL_BODY_BYTES:
            return self._pieces.append(piece)
        self.hold(self.size)
        if self._file is None and self._capacity.memory_bytes + len(piece) <= _MOST_IN_MEMORY_BYTES:
            self._capacity.memory_bytes += len(piece)
            self._memory_bytes += len(piece)
            return self._pieces.append(piece)
        try:
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            self._file.write(piece)
            return self._file.flush()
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
        self.hold(0)
        self._capacity.memory_bytes -= self._memory_bytes
        self._pieces, self._file, self.size, self._memory_bytes = [], None, 0, 0


class Admission:
    """One request's share of the capacity, for as long as it is entered."""

    def __init__(self, capacity: Capacity) -> None:
        self._capacity, self.body, self.answer = capacity, Spool(capacity), Spool(capacity)

    def __enter__(self) -> "Admission":
        if self._capacity.requests >= self._capacity.settings.max_requests:
            raise HttpError(503, _BUSY)
        self._capacity.requests += 1
        return self

    def __exit__(self, *_: object) -> None:
        self._capacity.requests -= 1
        if self.answer.size or self.body.held_bytes:
            self.body.clear()
            self.answer.clear()

    def require_room(self, byte_count: int) -> None:
        """A request that is alone always fits."""
        others = self._capacity.bytes - self.body.held_bytes
        if others and others + byte_count > self._capacity.settings.max_buffered_mb * MEGABYTE:
            raise HttpError(503, _BUSY)

    async def read_body(self, declared_bytes: int, receive: Any) -> None:
        """Only bytes that have come are counted, so a stalled client reserves nothing."""
        self._check(declared_bytes)
        while (message := await receive())["type"] == "http.request":
            self._check(self.body.size + len(message["body"]))
            self.body.write(message["body"])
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
