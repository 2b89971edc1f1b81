"""Measures JSON text without parsing it, since parsing takes many times its size in memory."""

import numpy as np

from pavecast.errors import InputError, LimitError

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{},:"'))
_DEPTH_STEP = np.zeros(256, np.int8)
_DEPTH_STEP[list(b"[{")], _DEPTH_STEP[list(b"]}")] = 1, -1
_PIECE_BYTES = 1 << 20
_SPARE_CONTAINERS = 2000
_COMMA, _QUOTE = b',"'


def check_json_size(body: bytes, max_nesting: int, max_items: int | None = None) -> None:
    """Refuse nesting past `max_nesting`, and an array or object with more than `max_items` entries."""
    marks = (
        body.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE).replace(b'""', b"")
    )
    depth, in_text, containers = 0, False, 0
    open_commas = [0] * (max_nesting + 1)
    for start in range(0, len(marks), _PIECE_BYTES):
        piece = np.frombuffer(marks[start : start + _PIECE_BYTES], np.uint8)
        inside = np.logical_xor.accumulate(piece == _QUOTE) ^ in_text
        piece, in_text = piece[~inside], bool(inside[-1])
        if not piece.size:
            continue
        steps = _DEPTH_STEP[piece]
        depths = steps.cumsum(dtype=np.int32) + depth
        depth, deepest = int(depths[-1]), int(depths.max(initial=0))
        if deepest > max_nesting:
            raise InputError(f"The JSON is nested more than {max_nesting} deep")
        if max_items is None:
            continue
        containers += int(np.count_nonzero(steps > 0))
        open_commas[deepest + 1 :] = [0] * (max_nesting - deepest)
        for level in range(1, deepest + 1):
            commas = ((piece == _COMMA) & (depths == level)).cumsum(dtype=np.int32) + open_commas[level]
            commas -= np.maximum.accumulate(np.where(depths < level, commas, 0))
            open_commas[level] = int(commas[-1])
            if commas.max() >= max_items:
                raise too_many_rows(max_items)
        if containers > max_items + _SPARE_CONTAINERS:
            raise LimitError(f"The JSON holds more lists and objects than {max_items:,} sections would")


def too_many_rows(max_rows: int) -> LimitError:
    return LimitError(
        f"A request may hold {max_rows:,} sections; split it, or score a file with the command line"
    )
