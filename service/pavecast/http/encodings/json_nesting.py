"""Measures how deeply JSON text is nested, without parsing it."""

import numpy as np

from pavecast.errors import InputError

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_DEPTH_STEP = np.zeros(256, np.int8)
_DEPTH_STEP[list(b"[{")], _DEPTH_STEP[list(b"]}")] = 1, -1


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
