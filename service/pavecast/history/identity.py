"""Which rows are surveys of one section: those that share an id, and a direction and lane if they have any.

Rows become small fixed-size records, so that a table of any length can be sorted on disk.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pavecast.columns import Codes, Labels, Mask, Sections
from pavecast.fields import FIELDS, Field, standard_choice

Records = NDArray[np.void]

# These only tell sections apart, so they take any number, and in a file any text, such as NB and SB.
PLACE_FIELDS = (
    Field("direction", "number", "With `id` and `lane`, it tells sections apart", is_key=True),
    Field("lane", "number", "With `id` and `direction`, it tells sections apart", is_key=True),
)
SURVEY_FIELDS = tuple(FIELDS[name] for name in ("survey_date", "age_years", "length_km"))


def survey_records(sections: Sections, indices: Sequence[str], first_row: int = 0) -> Records:
    """A record for each row that has an id. Text is held as its hash, which holds within one process only."""
    numbers = [*(field.name for field in (*PLACE_FIELDS, *SURVEY_FIELDS)), *indices]
    keys = [(name, np.int64) for name in ("row", "id", "surface")]
    records = np.empty(
        sections.size, [*keys, *((name, np.float64) for name in numbers), ("failed", np.bool_)]
    )
    records["row"] = np.arange(first_row, first_row + sections.size)
    ids, surfaces = sections.label("id"), sections.label("surface")
    records["id"], records["surface"] = (
        _hashed(ids, ids.names),
        _hashed(surfaces, map(surface_key, surfaces.names)),
    )
    for name in numbers:
        records[name] = sections.number(name)
    records["failed"] = sections.faults.failed
    return records[ids.codes >= 0]


def surface_key(name: str) -> str:
    return standard_choice(name) or name


def section_numbers(records: Records) -> tuple[Codes, Mask]:
    """A number for each record's section, and the records that could belong to several.

    A blank direction or lane joins the id's other rows if those all name the same one.
    """
    ids = sections = np.unique(records["id"], return_inverse=True)[1]
    unplaced = np.zeros(records.size, np.bool_)
    for field in PLACE_FIELDS:
        place = records[field.name]
        least, greatest = np.full((2, records.size), np.nan)
        np.fmin.at(least, ids, place)
        np.fmax.at(greatest, ids, place)
        if (several := (least < greatest)[ids]).any():
            unplaced |= several & np.isnan(place)
            places = np.unique(np.where(several, place, 0.0), return_inverse=True)[1]
            sections = np.unique(sections * records.size + places, return_inverse=True)[1]
    return sections, unplaced


def differs_from_previous(*keys: NDArray[Any]) -> Mask:
    differs = np.zeros(keys[0].size, np.bool_)
    differs[:1] = True
    for key in keys:
        differs[1:] |= key[1:] != key[:-1]
    return differs


def _hashed(labels: Labels, names: Iterable[str]) -> NDArray[np.int64]:
    hashes: NDArray[np.int64] = np.append(np.fromiter(map(hash, names), np.int64), 0)[labels.codes]
    return hashes
