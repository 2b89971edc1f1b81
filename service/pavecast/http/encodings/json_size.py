"""Measures JSON text without parsing it, since parsing takes many times its size in memory."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pavecast.errors import InputError, LimitError

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{},"'))
_DEPTH_STEP = np.zeros(256, np.int8)
_DEPTH_STEP[list(b"[{")], _DEPTH_STEP[list(b"]}")] = 1, -1
_PIECE_BYTES = 1 << 20
_SHORT_BYTES = 4000
_MOST_FIELDS = 256
_SPARE_CONTAINERS = 2000
_COMMA, _QUOTE, _BRACE = b',"{'


def check_json_size(body: bytes, max_nesting: int, max_items: int | None = None) -> None:
    """Refuse nesting past `max_nesting`, and more entries than `max_items` sections would have."""
    if max_items is not None and len(body) <= 2 * max_items:
        max_items = None
    if max_items is None and _most_containers(body) <= max_nesting:
        return
    depth, containers = 0, 0
    open_commas = [0] * (max_nesting + 1)
    for marks in _marks(body, commas=max_items is not None):
        steps = _DEPTH_STEP.take(marks)
        depths = steps.cumsum(dtype=np.int32) + depth
        depth, deepest = int(depths[-1]), int(depths.max(initial=0))
        if deepest > max_nesting:
            raise InputError(f"The JSON is nested more than {max_nesting} deep")
        if max_items is None:
            continue
        open_commas[deepest + 1 :] = [0] * (max_nesting - deepest)
        for level in range(1, deepest + 1):
            commas = ((marks == _COMMA) & (depths == level)).cumsum(dtype=np.int32) + open_commas[level]
            commas -= np.maximum.accumulate(np.where(depths < level, commas, 0))
            open_commas[level] = int(commas[-1])
            if commas.max() >= max(max_items, _MOST_FIELDS):
                raise too_many_rows(max_items)
        containers += int(np.count_nonzero(steps > 0))
        if containers > max_items + _SPARE_CONTAINERS:
            raise LimitError(f"The JSON holds more lists and objects than {max_items:,} sections would")


def too_many_rows(max_rows: int) -> LimitError:
    return LimitError(
        f"A request may hold {max_rows:,} sections; split it, or score a file with the command line"
    )


def _most_containers(body: bytes) -> int:
    if len(body) < _SHORT_BYTES:
        return body.count(b"[") + body.count(b"{")
    # The two openers differ in one bit.
    return int(np.count_nonzero(np.frombuffer(body, np.uint8) | 32 == _BRACE))


def _marks(body: bytes, *, commas: bool) -> Iterator[NDArray[np.uint8]]:
    """The brackets, braces and commas that lie outside text, piece by piece."""
    if b"\\" in body:
        body = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = body.translate(None, _NOT_STRUCTURE if commas else _NOT_STRUCTURE + b",")
    in_text = False
    for start in range(0, len(marks), _PIECE_BYTES):
        piece = np.frombuffer(marks[start : start + _PIECE_BYTES], np.uint8)
        quotes = piece == _QUOTE
        inside = np.logical_xor.accumulate(quotes) ^ in_text
        in_text = bool(inside[-1])
        if (piece := piece[~(inside | quotes)]).size:
            yield piece
