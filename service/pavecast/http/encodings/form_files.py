"""Splits a multipart form into its files, so that side tables can come beside the sections' file."""

from collections.abc import Collection
from io import BytesIO
from pathlib import PurePath
from typing import NamedTuple

import multipart

from pavecast.errors import InputError, quoted
from pavecast.http.replies import HttpError
from pavecast.tables.formats import BY_MEDIA_TYPE, BY_SUFFIX, CSV, Format

FORM = "multipart/form-data"
_MOST_FILES = 10


class FormFile(NamedTuple):
    content: bytes
    form: Format
    charset: str | None


def form_files(body: bytes, boundary: str, names: Collection[str]) -> dict[str, list[FormFile]]:
    """By the name of their table, which must be one of `names`."""
    # The body's own size is already limited, so every part may stay in memory.
    limits = {"part_limit": _MOST_FILES, "spool_limit": len(body), "memory_limit": len(body)}
    try:
        parts = multipart.MultipartParser(BytesIO(body), boundary, **limits).parts()
    except multipart.MultipartError:
        raise HttpError(400, f"The body is not a whole {FORM} form of up to {_MOST_FILES} files") from None
    files: dict[str, list[FormFile]] = {}
    for part in parts:
        if part.name not in names:
            advice = f"use {', '.join(names)}, and put options in the query"
            raise InputError(f"The form's {quoted(part.name)} is no table; {advice}")
        by_suffix = BY_SUFFIX.get(PurePath(part.filename or "").suffix.lower(), CSV)
        form = BY_MEDIA_TYPE.get(part.content_type, by_suffix)
        charset = multipart.parse_options_header(part.headers.get("Content-Type", ""))[1].get("charset")
        files.setdefault(part.name, []).append(FormFile(part.raw, form, charset))
    if len(files.get("sections", ())) != 1:
        raise InputError("The form needs one file named sections")
    return files
