"""Bounds what a worker holds, so that overload gives 503 and not unbounded memory."""

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

from litestar.exceptions import ServiceUnavailableException

from pavecast.errors import LimitError
from pavecast.http.inference.calls import SMALL_BODY_BYTES
from pavecast.http.settings import MEGABYTE, Settings

# Answers have more room than bodies, so that a queue of waiting bodies does not send every answer to disk.
_MEMORY_FOR_BODIES_MB, _MEMORY_FOR_ANSWERS_MB, _PIECE_BYTES = 48, 64, 1 << 20
_BUSY = "The service is busy; try again in a moment"


class Spool:
    """A body or an answer. Once the `large` ones fill `memory_mb`, the rest waits in a file with no name."""

    def __init__(self, large: set[Spool], memory_mb: int) -> None:
        self._large, self._most_bytes, self._pieces = large, memory_mb * MEGABYTE, list[Any]()
        self._file: IO[bytes] | None = None
        self.size = self.held_bytes = self.memory_bytes = 0

    def hold(self, byte_count: int) -> None:
        """Count at least this much against the limit, whether or not it fits."""
        self.held_bytes = max(self.held_bytes, byte_count)
        self._large.add(self)

    def write(self, piece: bytes | bytearray) -> None:
        self.size += len(piece)
        if self.size > SMALL_BODY_BYTES:
            self.hold(self.size)
            if self._file or sum(x.memory_bytes for x in self._large) + len(piece) > self._most_bytes:
                self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
                self._file.write(piece)
                return self._file.flush()
        self.memory_bytes = self.size
        return self._pieces.append(piece)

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
        self._large.discard(self)
        self._pieces, self._file, self.size, self.held_bytes, self.memory_bytes = [], None, 0, 0, 0


class Capacity:
    """What one worker holds. Small bodies count no bytes, so large ones cannot crowd them out."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._large, self._requests = settings, set[Spool](), 0

    def admit(self) -> tuple[Spool, Spool]:
        """Room for a request's body and its answer, until they are released."""
        if self._requests >= self._settings.max_requests:
            raise ServiceUnavailableException(_BUSY)
        self._requests += 1
        return Spool(self._large, _MEMORY_FOR_BODIES_MB), Spool(self._large, _MEMORY_FOR_ANSWERS_MB)

    def release(self, body: Spool, answer: Spool) -> None:
        self._requests -= 1
        body.clear()
        answer.clear()

    def require_room(self, body: Spool, byte_count: int) -> None:
        """A request that is alone always fits."""
        others = sum(spool.held_bytes for spool in self._large if spool is not body)
        if others and others + byte_count > self._settings.max_buffered_mb * MEGABYTE:
            raise ServiceUnavailableException(_BUSY)

    async def read(self, body: Spool, headers: dict[bytes, bytes], receive: Any) -> bool:
        """False if the client left. Only bytes that have come count, so a stalled client reserves nothing."""
        self._check(body, int(headers.get(b"content-length", 0)))
        while (message := await receive())["type"] == "http.request":
            self._check(body, body.size + len(message["body"]))
            body.write(message["body"])
            if not message["more_body"]:
                return True
        return False

    def _check(self, body: Spool, byte_count: int) -> None:
        if byte_count > (most_mb := self._settings.max_body_mb) * MEGABYTE:
            raise LimitError(f"A body may have {most_mb:g} MB; split it, or use the command line")
        if byte_count > SMALL_BODY_BYTES:
            self.require_room(body, byte_count)
