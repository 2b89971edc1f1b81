"""Picks the formats and the compression of a request, and the format of its answer. None stands for JSON."""

from email.message import Message
from functools import lru_cache

from litestar.datastructures import Accept

from pavecast.errors import quoted
from pavecast.http.encodings.form_files import FORM
from pavecast.http.replies import JSON, HttpError
from pavecast.tables.formats import BY_MEDIA_TYPE, CSV, FORMATS, READ_ONLY_MEDIA_TYPES, Format

MEDIA_TYPES = (JSON, *(form.media_type for form in FORMATS.values()))
# curl calls a body a URL-encoded form unless told otherwise.
_TAKEN_AS_JSON = (JSON, "application/x-www-form-urlencoded", "")


@lru_cache(maxsize=64)
def formats(
    content_type: bytes, accept: bytes
) -> tuple[Format | None, Format | None, str | None, str | None]:
    """The formats sent and wanted, the charset, and the boundary if the body is a form.

    The answer takes the request's format unless `Accept` prefers another.
    """
    sent = content_type.decode("latin-1").partition(";")[0].strip().lower()
    if sent in _TAKEN_AS_JSON:
        sent = JSON
    elif sent in (*READ_ONLY_MEDIA_TYPES, FORM):
        sent = CSV.media_type
    elif sent not in BY_MEDIA_TYPE:
        raise HttpError(415, f"Content-Type {quoted(sent)} cannot be read; use {', '.join(MEDIA_TYPES)}")
    try:
        wanted = Accept(accept.decode("latin-1").lower() or "*/*").best_match([sent, JSON, *BY_MEDIA_TYPE])
    except (ValueError, OverflowError):
        wanted = None
    if wanted is None:
        raise HttpError(406, f"Accept must allow one of {', '.join(MEDIA_TYPES)}")
    header = Message()
    header["content-type"] = content_type.decode("latin-1")
    boundary = header.get_boundary("") if header.get_content_type() == FORM else None
    return BY_MEDIA_TYPE.get(sent), BY_MEDIA_TYPE.get(wanted), header.get_content_charset(), boundary


def compression(content_encoding: bytes) -> str | None:
    name = content_encoding.decode("latin-1").lower().removeprefix("x-")
    if name not in ("gzip", "deflate", "identity"):
        raise HttpError(415, f"Content-Encoding {quoted(name)} cannot be read; use gzip or deflate")
    return None if name == "identity" else name
