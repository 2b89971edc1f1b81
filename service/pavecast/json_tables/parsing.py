"""Parses JSON, once it is known not to be nested too deeply."""

from contextlib import suppress
from typing import Any

import numpy as np
import orjson
import pydantic_core

from pavecast.errors import InputError

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_DEPTH_STEP = np.zeros(256, np.int8)
_DEPTH_STEP[list(b"[{")], _DEPTH_STEP[list(b"]}")] = 1, -1
_LARGE_JSON_BYTES = 16_000_000


def parse_json(content: bytes) -> Any:
    """Raises ValueError if it is not JSON."""
    # orjson is the faster, but takes twice the memory.
    if len(content) < _LARGE_JSON_BYTES:
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(content)
    # Many clients write NaN, which is no JSON. Let it in, so that the error can name its row.
    return pydantic_core.from_json(content.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=True)


def check_nesting(body: bytes, max_nesting: int) -> None:
    if b"\\" in body:
        body = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = body.translate(None, _NOT_STRUCTURE)
    if marks.count(b"[") + marks.count(b"{") <= max_nesting:
        return
    codes = np.frombuffer(marks, np.uint8)
    outside_text = ~np.logical_xor.accumulate(codes == ord('"'))
    if (_DEPTH_STEP[codes] * outside_text).cumsum(dtype=np.int32).max() > max_nesting:
        raise InputError(f"The JSON is nested more than {max_nesting} deep")
