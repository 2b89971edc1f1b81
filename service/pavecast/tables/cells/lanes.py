"""Lanes and directions as survey firms write them."""

import math
import zlib
from collections.abc import Callable

from pavecast.fields import plain_name
from pavecast.tables.headers.words import split_lane

_DIRECTIONS = {
    **dict.fromkeys(("increasing", "inc", "i", "forward", "positive", "+"), 1.0),
    **dict.fromkeys(("decreasing", "dec", "d", "reverse", "backward", "negative"), -1.0),
}
_EVERY_LANE = {"all", "all_lanes", "both"}
_SIDES = {"l", "lhs", "left", "r", "rhs", "right"}


def lane_number(text: str) -> float:
    """From `4`, `Lane 4` or `R4`. Any other text is unreadable: a row must not pass for another lane's."""
    if plain_name(text) in _EVERY_LANE:
        return math.nan
    lane, rest = split_lane(text)
    return lane.number if lane and not rest else _number(text, otherwise=math.inf)


def direction_of(text: str, with_chainage: str) -> float:
    """From `-1`, `decreasing`, `RHS` or a lane such as `R4`."""
    word = plain_name(text) or text
    lane, _ = split_lane(text)
    if side := word[0] if word in _SIDES else lane and lane.side:
        return 1.0 if side == with_chainage[0] else -1.0
    return _DIRECTIONS.get(word) or _number(text, otherwise=math.nan)


def key_number(number_of: Callable[[str], float], text: str) -> float:
    """Text such as `NB` or `Slow` names no number, but must not make two sections one."""
    if plain_name(text) in _EVERY_LANE:
        return math.nan
    number = number_of(text)
    return number if math.isfinite(number) else 1000.0 + zlib.crc32(text.casefold().encode())


def _number(text: str, otherwise: float) -> float:
    try:
        return float(text.replace("\u2212", "-").replace(",", "."))
    except ValueError:
        return otherwise
