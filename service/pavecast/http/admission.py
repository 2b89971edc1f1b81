"""Bounds what a worker holds, so that overload gives 503 and not unbounded memory."""

from typing import Any

from pavecast.errors import LimitError
from pavecast.http.inference.requests import SMALL_BODY_BYTES
from pavecast.http.replies import HttpError
from pavecast.http.settings import MEGABYTE, Settings


class ClientLeftError(Exception):
    """The connection closed before the answer."""


class Capacity:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.max_body_bytes = round(settings.max_body_mb * MEGABYTE)
        self.max_bytes = round(settings.max_buffered_mb * MEGABYTE)
        self.requests = 0
        self.bytes = 0


class Admission:
    """One request's share of the capacity. Small bodies are free, so large ones cannot crowd them out."""

    __slots__ = ("_bytes", "_capacity")

    def __init__(self, capacity: Capacity) -> None:
        if capacity.requests >= capacity.settings.max_requests:
            raise _busy()
        capacity.requests += 1
        self._capacity = capacity
        self._bytes = 0

    def release(self) -> None:
        self._capacity.requests -= 1
        self._capacity.bytes -= self._bytes

    def hold(self, byte_count: int) -> None:
        """Count this much as held from now on, whether or not it fits."""
        self._capacity.bytes += byte_count - self._bytes
        self._bytes = byte_count

    def require_room(self, byte_count: int) -> None:
        """A request that is alone always fits."""
        others = self._capacity.bytes - self._bytes
        if others and others + byte_count > self._capacity.max_bytes:
            raise _busy()

    async def read_body(self, headers: dict[bytes, bytes], receive: Any) -> bytes:
        if headers.get(b"content-encoding", b"identity") != b"identity":
            raise HttpError(415, "Send the body uncompressed, or as Parquet")
        declared = int(headers.get(b"content-length", 0))
        self._check(declared)
        pieces, size = [], 0
        while True:
            message = await receive()
            if message["type"] != "http.request":
                raise ClientLeftError
            pieces.append(message["body"])
            size += len(message["body"])
            self._check(size)
            # Only bytes that have come are counted, so a stalled client reserves nothing.
            if size > SMALL_BODY_BYTES:
                self.hold(size)
            if not message["more_body"]:
                return b"".join(pieces)

    def _check(self, body_bytes: int) -> None:
        if body_bytes > self._capacity.max_body_bytes:
            raise LimitError(
                f"A body may have {self._capacity.settings.max_body_mb:g} MB; "
                "split it, or score the file with the command line"
            )
        if body_bytes > SMALL_BODY_BYTES:
            self.require_room(body_bytes)


def _busy() -> HttpError:
    return HttpError(503, "The service is busy; try again in a moment")
