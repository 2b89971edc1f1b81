"""A header's text: its words, and the lane and the unit among them."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import combinations
from typing import NamedTuple

from pavecast.fields import Field, words_in
from pavecast.units import Unit, units_of

_LONGEST_HEADER = 300
_MOST_WORDS_IN_A_UNIT = 4
_FILLERS = {"per", "of", "the", "avg", "average", "mean", "measured", "value"}
_ALONE = r"(?<![^\W_]){}(?![^\W_])"
_LANE_TAG = re.compile(_ALONE.format(r"(?:lane|ln|([lr]))[\s_.#-]*(\d{1,2})"), re.IGNORECASE)
_SIDE_WORD = re.compile(_ALONE.format("(lhs|rhs|left|right)"), re.IGNORECASE)
_LANE_WORD = re.compile(_ALONE.format("lane"), re.IGNORECASE)


class Lane(NamedTuple):
    side: str | None  # "l" or "r"
    number: int


def words_of(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", text).casefold().replace("%", " percent ").replace("\u00d7", "x")
    words = [word for word in words_in(plain) if word not in _FILLERS]
    # "in mm" is a unit, and so is "in/mi".
    following = [*words[1:], "mi"]
    return [w for w, after in zip(words, following, strict=False) if w != "in" or after in ("mi", "mile")]


def squashed(text: str) -> str:
    """Letters and digits alone, so that case, spacing and punctuation do not matter."""
    return _squashed(text[:_LONGEST_HEADER])


@lru_cache(maxsize=4096)
def _squashed(text: str) -> str:
    return "".join(words_of(text))


def split_lane(header: str) -> tuple[Lane | None, str]:
    """`L2 Rut (mm)` is left lane 2, and `Rut (mm)`."""
    if not (tag := _LANE_TAG.search(header)):
        return None, header
    word = _SIDE_WORD.search(header)
    side = word[1][0] if word else tag[1]
    label = _LANE_WORD.sub("", _SIDE_WORD.sub("", _LANE_TAG.sub("", header)))
    label = " ".join(label.replace("()", "").split()).strip(" _-:,")
    return Lane(side.lower() if side else None, int(tag[2])), label


@cache
def spellings_of(unit: Unit) -> frozenset[str]:
    return frozenset(squashed(spelling) for spelling in (unit.suffix, *unit.spellings)) - {""}


def unit_named_in(header: str, field: Field) -> Unit | None:
    """The one unit of that field which the header names, wherever in it that stands."""
    words = words_of(header[:_LONGEST_HEADER])
    spans = [
        (start, stop, unit)
        for unit in units_of(field)
        for start, stop in combinations(range(len(words) + 1), 2)
        if stop - start <= _MOST_WORDS_IN_A_UNIT and "".join(words[start:stop]) in spellings_of(unit)
    ]
    # `ESALs` beside `millions` says what is counted, not its scale.
    spans = [span for span in spans if span[2].suffix] or spans
    longest = {
        unit
        for start, stop, unit in spans
        if not any(a <= start and stop <= b and b - a > stop - start for a, b, _ in spans)
    }
    return longest.pop() if len(longest) == 1 else None


def unique_names(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """A repeated name gets _2, _3 and so on."""
    # Polars would take a name such as ^a$ for a pattern.
    names = [f"{name} " if name.startswith("^") and name.endswith("$") else name for name in names]
    used, result = set(taken), []
    reserved, repeats = used | set(names), dict.fromkeys(names, 1)
    for name in names:
        free = name
        while free in used or (free != name and free in reserved):
            repeats[name] += 1
            free = f"{name}_{repeats[name]}"
        used.add(free)
        result.append(free)
    return result


def header_keys(headers: Iterable[str]) -> set[str]:
    """What a mapping may call these headers: each with its lane, or without."""
    return {squashed(text) for header in headers for text in (header, split_lane(header)[1])}
