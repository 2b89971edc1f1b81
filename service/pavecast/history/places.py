"""Places on a network: a road however it is spelt, a direction, and a chainage in whole metres."""

import re

import numpy as np

from pavecast.columns import Codes, Floats, Labels, Sections
from pavecast.fields import plain_name

# Carriageways lie end to end on one axis, further apart than the longest chainage and length reach.
CARRIAGEWAY_M = 2**26
_LOOSE_SEPARATOR = re.compile(r"(?<!\d)_|_(?!\d)")


def road_key(road: str | None) -> str | None:
    """`NH148N`, `NH-148N` and `nh 148 n` are one road; `R1-11` and `R11-1` are two."""
    return None if road is None else _LOOSE_SEPARATOR.sub("", plain_name(road))


def road_number(road: str | None) -> str | None:
    """`NH148N`, `148` and `NH 0148 Delhi to Vadodara` may all be one road."""
    found = re.search(r"[1-9][0-9]*", road or "")
    return found[0] if found else None


def with_one_spelling(road: Labels) -> Labels:
    """Each road under the first of its spellings in sorted order."""
    keys = [road_key(name) for name in road.names]
    spellings = {key: name for name, key in sorted(zip(road.names, keys, strict=True), reverse=True)}
    if len(spellings) == len(keys):
        return road
    single = Labels.of([spellings[key] for key in keys])
    return Labels(np.append(single.codes, -1)[road.codes], single.names)


def checked_direction(sections: Sections) -> Floats:
    """1 or -1, and 0 where none was given."""
    direction = sections.number("direction")
    if np.count_nonzero(direction * direction == 1) == sections.size:
        return direction
    sections.faults.add(direction == 0, "direction", "must be 1 or -1")
    return np.where(np.isnan(direction), 0.0, direction)


def metres(km: Floats) -> Codes:
    return np.rint(1000 * km).astype(np.intp)


def carriageway_numbers(road: Codes, direction: Floats) -> Codes:
    """In order of road, and within a road: with the chainage, no direction, against it."""
    return 3 * road + 1 - direction.astype(np.intp)


def expanded(counts: Codes) -> tuple[Codes, Codes]:
    """Each row `counts` times over, with the copies of a row numbered from 0."""
    rows = np.arange(counts.size).repeat(counts)
    return rows, np.arange(rows.size) - (counts.cumsum() - counts)[rows]
