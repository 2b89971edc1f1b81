"""A prediction request as it arrived: its body, and what its headers say of the formats."""

import gzip
import io
import zlib
from collections.abc import Collection
from functools import lru_cache
from pathlib import PurePath
from typing import Any, NamedTuple

import multipart
from litestar.datastructures import Accept
from litestar.exceptions import ClientException, MethodNotAllowedException

from pavecast.errors import InputError, quoted
from pavecast.http.replies import JSON, Reply, refusal
from pavecast.tables import formats
from pavecast.tables.formats import BY_MEDIA_TYPE, BY_SUFFIX, CSV, Format, SentFile

FORM, JSON_LENGTH_HEADER = "multipart/form-data", "inference-header-content-length"
MEDIA_TYPES = (JSON, *(form.media_type for form in formats.FORMATS.values()))
# Up to here a body is parsed in a few milliseconds, however it is shaped.
SMALL_BODY_BYTES = 200_000
COMPRESSIONS, _MOST_FILES = ("gzip", "deflate"), 10
# curl calls a body a URL-encoded form unless told otherwise.
_TAKEN_AS = dict.fromkeys((JSON, "application/x-www-form-urlencoded", ""), JSON)
_TAKEN_AS |= dict.fromkeys((*formats.READ_ONLY_MEDIA_TYPES, FORM), CSV.media_type)


class Call(NamedTuple):
    """Plain data, so that it can go to another process. An Open Inference call names no `job`."""

    model: str
    job: str | None
    query: bytes = b""
    request_id: str = ""
    compression: str = ""
    # None stands for JSON. `boundary` is set where the body is a form of several files.
    sent: Format | None = None
    wanted: Format | None = None
    charset: str | None = None
    boundary: str | None = None
    # Where binary tensors follow the JSON.
    json_length: int | None = None

    @classmethod
    def of(cls, scope: Any) -> Call:
        """Refuses all that can be refused before the body is read."""
        if scope["method"] != "POST":
            raise MethodNotAllowedException("Use POST", headers={"allow": "POST"})
        headers, route = scope["header_map"], scope["route_handler"].opt
        coding = headers.get(b"content-encoding", b"").decode("latin-1").lower().removeprefix("x-")
        if coding not in ("", "identity", *COMPRESSIONS):
            advice = f"Content-Encoding {quoted(coding)} cannot be read; use gzip or deflate"
            raise ClientException(advice, status_code=415)
        asked = route["model"], route["job"], scope["query_string"], scope["request_id"], coding
        if route["job"]:
            return cls(*asked, *_formats(headers.get(b"content-type", b""), headers.get(b"accept", b"")))
        length = headers.get(JSON_LENGTH_HEADER.encode())
        if length is not None and not (length.isdigit() and len(length) < 18):
            raise ClientException("Inference-Header-Content-Length must be a number of bytes")
        return cls(*asked, json_length=length and int(length))

    def refusal(self, error: Exception) -> Reply:
        return refusal(error, self.request_id, open_inference=self.job is None)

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
        except OSError, EOFError, zlib.error:
            cause = f"The body is not whole {self.compression} data, as Content-Encoding says"
            raise ClientException(cause) from None

    def files(self, body: bytes, side_tables: Collection[str]) -> list[SentFile]:
        """The sections' file comes first."""
        if self.boundary is None:
            return [SentFile("sections", body, self.sent or CSV, self.charset)]
        # The body's own size is already limited, so every part may stay in memory.
        limits = {"part_limit": _MOST_FILES, "spool_limit": len(body), "memory_limit": len(body)}
        try:
            files = [*map(_file_of, multipart.MultipartParser(io.BytesIO(body), self.boundary, **limits))]
        except ValueError:
            cause = f"The body is not a whole {FORM} form of up to {_MOST_FILES} files"
            raise ClientException(cause) from None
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
def _formats(content_type: bytes, accept: bytes) -> tuple[Any, ...]:
    """A call's fields from `sent` on. The answer has the request's format unless `Accept` prefers another."""
    named, options = multipart.parse_options_header(content_type.decode("latin-1"))
    known = ", ".join(MEDIA_TYPES)
    if named not in _TAKEN_AS and named not in BY_MEDIA_TYPE:
        raise ClientException(f"Content-Type {quoted(named)} cannot be read; use {known}", status_code=415)
    sent = _TAKEN_AS.get(named, named)
    try:
        wanted = Accept(accept.decode("latin-1").lower() or "*/*").best_match([sent, JSON, *BY_MEDIA_TYPE])
    except ValueError, OverflowError:
        wanted = None
    if wanted is None:
        raise ClientException(f"Accept must allow one of {known}", status_code=406)
    boundary = options.get("boundary", "") if named == FORM else None
    return BY_MEDIA_TYPE.get(sent), BY_MEDIA_TYPE.get(wanted), options.get("charset"), boundary
