"""A prediction request as it arrived: its body, and what its headers say of the formats."""

import gzip
import io
import zlib
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePath
from typing import NamedTuple

import multipart
from litestar.datastructures import Accept

from pavecast.errors import InputError, quoted
from pavecast.http.replies import JSON, HttpError
from pavecast.tables.formats import (
    BY_MEDIA_TYPE,
    BY_SUFFIX,
    CSV,
    FORMATS,
    READ_ONLY_MEDIA_TYPES,
    Format,
    SentFile,
)

FORM = "multipart/form-data"
MEDIA_TYPES = (JSON, *(form.media_type for form in FORMATS.values()))
JSON_LENGTH_HEADER = b"inference-header-content-length"
# Up to here a body is parsed in a few milliseconds, however it is shaped.
SMALL_BODY_BYTES = 200_000
_MOST_FILES = 10
# curl calls a body a URL-encoded form unless told otherwise.
_TAKEN_AS = dict.fromkeys((JSON, "application/x-www-form-urlencoded", ""), JSON) | dict.fromkeys(
    (*READ_ONLY_MEDIA_TYPES, FORM), CSV.media_type
)


class Formats(NamedTuple):
    """None stands for JSON. `boundary` is set where the body is a form of several files."""

    sent: Format | None = None
    wanted: Format | None = None
    charset: str | None = None
    boundary: str | None = None


_ALL_JSON = Formats()


@dataclass(slots=True)
class Call:
    """Plain data, so that it can go to another process. An Open Inference call names no `job`."""

    model: str
    job: str | None
    query: bytes = b""
    formats: Formats = _ALL_JSON
    compression: str = "identity"
    # Where binary tensors follow the JSON.
    json_length: int | None = None

    @classmethod
    def of(cls, model: str, job: str | None, query: bytes, headers: dict[bytes, bytes]) -> "Call":
        """Refuses all that can be refused before the body is read."""
        call = cls(model, job, query)
        if coding := headers.get(b"content-encoding"):
            call.compression = name = coding.decode("latin-1").lower().removeprefix("x-")
            if name not in ("gzip", "deflate", "identity"):
                raise HttpError(415, f"Content-Encoding {quoted(name)} cannot be read; use gzip or deflate")
        if job is not None:
            call.formats = _formats(headers.get(b"content-type", b""), headers.get(b"accept", b""))
        elif (length := headers.get(JSON_LENGTH_HEADER)) is not None:
            if not (length.isdigit() and len(length) < 18):
                raise HttpError(400, "Inference-Header-Content-Length must be a number of bytes")
            call.json_length = int(length)
        return call

    def unpacked(self, body: bytes, most_bytes: int) -> bytes:
        """A compressed body is unpacked to one byte past the limit at most."""
        try:
            if self.compression == "gzip":
                return gzip.open(io.BytesIO(body)).read(most_bytes + 1)
            if self.compression == "deflate":
                body = (stream := zlib.decompressobj()).decompress(body, most_bytes + 1)
                if len(body) <= most_bytes and (stream.unused_data or not stream.eof):
                    raise EOFError
            return body
        except (OSError, EOFError, zlib.error):
            raise HttpError(
                400, f"The body is not whole {self.compression} data, as Content-Encoding says"
            ) from None

    def files(self, body: bytes, side_tables: Collection[str]) -> list[SentFile]:
        """The sections' file comes first."""
        if (boundary := self.formats.boundary) is None:
            return [SentFile("sections", body, self.formats.sent or CSV, self.formats.charset)]
        # The body's own size is already limited, so every part may stay in memory.
        limits = {"part_limit": _MOST_FILES, "spool_limit": len(body), "memory_limit": len(body)}
        try:
            files = list(
                map(_file_of, multipart.MultipartParser(io.BytesIO(body), boundary, **limits).parts())
            )
        except multipart.MultipartError:
            raise HttpError(
                400, f"The body is not a whole {FORM} form of up to {_MOST_FILES} files"
            ) from None
        names = ("sections", *side_tables)
        if unknown := [file.table for file in files if file.table not in names]:
            advice = f"use {', '.join(names)}, and put options in the query"
            raise InputError(f"The form's {quoted(unknown[0])} is no table; {advice}")
        if sum(file.table == "sections" for file in files) != 1:
            raise InputError("The form needs one file named sections")
        return sorted(files, key=lambda file: file.table != "sections")


def _file_of(part: multipart.MultipartPart) -> SentFile:
    by_suffix = BY_SUFFIX.get(PurePath(part.filename or "").suffix.lower(), CSV)
    charset = multipart.parse_options_header(part.headers.get("Content-Type", ""))[1].get("charset")
    return SentFile(part.name, part.raw, BY_MEDIA_TYPE.get(part.content_type, by_suffix), charset)


@lru_cache(maxsize=64)
def _formats(content_type: bytes, accept: bytes) -> Formats:
    """The answer takes the request's format unless `Accept` prefers another."""
    named, options = multipart.parse_options_header(content_type.decode("latin-1"))
    if named not in _TAKEN_AS and named not in BY_MEDIA_TYPE:
        raise HttpError(415, f"Content-Type {quoted(named)} cannot be read; use {', '.join(MEDIA_TYPES)}")
    sent = _TAKEN_AS.get(named, named)
    try:
        wanted = Accept(accept.decode("latin-1").lower() or "*/*").best_match([sent, JSON, *BY_MEDIA_TYPE])
    except (ValueError, OverflowError):
        wanted = None
    if wanted is None:
        raise HttpError(406, f"Accept must allow one of {', '.join(MEDIA_TYPES)}")
    boundary = options.get("boundary", "") if named == FORM else None
    return Formats(BY_MEDIA_TYPE.get(sent), BY_MEDIA_TYPE.get(wanted), options.get("charset"), boundary)
