"""Splits a multipart form into its files, so that side tables can come beside the sections' file."""

from collections.abc import Collection
from email.parser import BytesHeaderParser
from pathlib import PurePath
from typing import NamedTuple

from pavecast.errors import InputError, quoted
from pavecast.http.replies import HttpError
from pavecast.tables.formats import BY_MEDIA_TYPE, BY_SUFFIX, CSV, Format

FORM = "multipart/form-data"
_MOST_FILES, _LONGEST_HEAD_BYTES = 10, 4096


class FormFile(NamedTuple):
    content: bytes
    form: Format


def form_files(body: bytes, boundary: str, names: Collection[str]) -> dict[str, list[FormFile]]:
    """By the name of their table, which must be one of `names`."""
    *parts, ending = (b"\r\n" + body).split(b"\r\n--" + boundary.encode(errors="replace"), _MOST_FILES + 1)
    if not (parts and ending.startswith(b"--")):
        raise HttpError(400, f"The body is not a whole {FORM} form of up to {_MOST_FILES} files")
    files: dict[str, list[FormFile]] = {}
    for part in parts[1:]:
        head, _, content = part.partition(b"\r\n\r\n")
        headers = BytesHeaderParser().parsebytes(head[:_LONGEST_HEAD_BYTES].lstrip())
        if (name := str(headers.get_param("name", "", "content-disposition"))) not in names:
            raise InputError(
                f"The form's {quoted(name)} is no table; use {', '.join(names)}, and put options in the query"
            )
        by_suffix = BY_SUFFIX.get(PurePath(headers.get_filename("")).suffix.lower(), CSV)
        form = BY_MEDIA_TYPE.get(headers.get_content_type(), by_suffix)
        files.setdefault(name, []).append(FormFile(content, form))
    if len(files.get("sections", ())) != 1:
        raise InputError("The form needs one file named sections")
    return files
