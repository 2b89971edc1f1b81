"""A side table's rows in order of id and time, and which of them belong to each section."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pavecast.columns import Codes, Floats, Labels, Mask, Sections
from pavecast.errors import InputError, quoted
from pavecast.history.identity import PLACE_FIELDS

_MOST_IDS_NAMED = 20
# Each pair of a direction and a lane is looked up in turn.
_MOST_PLACE_VALUES = 16
# An id's number times this, plus a day or a year, sorts by both.
_ID_STRIDE = 1_000_000


class Timeline(NamedTuple):
    """`keys` rise, and stand for each row's id and time."""

    rows: Sections
    keys: Floats
    id_numbers: Codes

    def where(self, kept: Mask) -> Timeline:
        return Timeline(self.rows.take(kept), self.keys[kept], self.id_numbers[kept])

    def around(self, id_numbers: Codes, time: Floats) -> tuple[Codes, Codes]:
        """The id's last row at or before each time, and its first after; -1 for none."""
        after = self.keys.searchsorted(id_numbers * _ID_STRIDE + np.nan_to_num(time), "right")
        owners, is_known = np.append(self.id_numbers, -2), ~np.isnan(time)
        before, after = (np.where((owners[at] == id_numbers) & is_known, at, -1) for at in (after - 1, after))
        return before, after


class Timelines:
    """From a checked table. `tidy` drops the rows that do not count, once those of one place are chosen."""

    def __init__(
        self, name: str, table: Sections, time_column: str, tidy: Callable[[Timeline], Timeline]
    ) -> None:
        self._name, self._tidy, self._reasons = name, tidy, table.faults.messages().tolist()
        if table.size and table.faults.count == table.size:
            raise InputError(f"No row of the {name} table can be used: {self._reasons[0]}")
        table = table.take(~table.faults.failed)
        self._ids = Labels.of(table.label("id").tolist())
        self._numbers = {text: number for number, text in enumerate(self._ids.names)}
        keys = self._ids.codes * _ID_STRIDE + table.number(time_column)
        places = {field.name for field in PLACE_FIELDS}
        order = np.lexsort((*(x for name, x in table.numbers.items() if name not in places), keys))
        self._all = Timeline(table.take(order), keys[order], self._ids.codes[order])
        self._place_values = {field.name: self._values_of(field.name) for field in PLACE_FIELDS}
        self._by_place: dict[bytes, tuple[Mask, Timeline]] = {}
        # By id, and by row.
        self._is_surveyed = np.zeros(len(self._numbers), np.bool_)
        self._is_joined, self._absent = np.zeros(table.size, np.bool_), dict[str, None]()

    def of(self, sections: Sections) -> Iterator[tuple[Codes, Timeline]]:
        """For each direction and lane: its rows, and its sections' ids as their numbers, with -1 for others.

        A row belongs to a section of its id unless both name a direction, or both a lane, and these differ.
        """
        id_numbers = self._numbers_of(sections.label("id"))
        # By field: 0 for a blank, 1 for a value that the table lacks, and from 2 for each that it has.
        codes = np.zeros((sections.size, len(PLACE_FIELDS)), np.int8)
        for at, (name, values) in enumerate(self._place_values.items()):
            if values.size:
                own = sections.number(name)
                codes[:, at] = np.where(np.isin(own, values), values.searchsorted(own) + 2, ~np.isnan(own))
        for place in np.unique(codes, axis=0) if codes.any() else np.zeros((1, len(PLACE_FIELDS)), np.int8):
            belongs, timeline = self._at(place)
            numbers = np.where((codes == place).all(axis=1), id_numbers, -1)
            self._is_joined |= belongs & np.isin(self._all.id_numbers, numbers)
            yield numbers, timeline

    def notes(self) -> list[str]:
        unjoined = np.unique(self._all.id_numbers[~self._is_joined])
        unknown, elsewhere = (
            [self._ids.names[at] for at in unjoined[self._is_surveyed[unjoined] == known].tolist()]
            for known in (False, True)
        )
        table, bad = f"the {self._name} table", Counter(filter(None, self._reasons))
        return [
            *_listed(f"Ids of {table} that no survey has", unknown),
            *_listed(f"Ids of {table} with a direction or lane that no survey has", elsewhere),
            *_listed(f"Sections with no row in {table}", list(self._absent)),
            *(f"Rows of {table} that were left out ({reason}): {count:,}" for reason, count in bad.items()),
        ]

    def _values_of(self, name: str) -> Floats:
        given = self._all.rows.number(name)
        if (values := np.unique(given[~np.isnan(given)])).size > _MOST_PLACE_VALUES:
            raise InputError(
                f"The {self._name} table's {name} has over {_MOST_PLACE_VALUES} values; "
                "if that column holds something else, leave it unread"
            )
        return values

    def _at(self, place: NDArray[np.int8]) -> tuple[Mask, Timeline]:
        if (key := place.tobytes()) not in self._by_place:
            belongs = np.ones(self._all.keys.size, np.bool_)
            for code, (name, values) in zip(place.tolist(), self._place_values.items(), strict=True):
                if code:
                    own = self._all.rows.number(name)
                    belongs &= np.isnan(own) | (own == (values[code - 2] if code > 1 else np.nan))
            self._by_place[key] = belongs, self._tidy(self._all.where(belongs))
        return self._by_place[key]

    def _numbers_of(self, ids: Labels) -> Codes:
        """Each row's id as a number of this table, or -1."""
        used = np.unique(ids.codes[ids.codes >= 0])
        numbers = np.full(len(ids.names) + 1, -1)
        numbers[used] = [self._numbers.get(ids.names[code], -1) for code in used.tolist()]
        self._is_surveyed[numbers[numbers >= 0]] = True
        self._absent |= dict.fromkeys(ids.names[code] for code in used[numbers[used] < 0].tolist())
        of_each_row: Codes = numbers[ids.codes]
        return of_each_row


def _listed(what: str, ids: Sequence[str]) -> list[str]:
    named = ", ".join(map(quoted, ids[:_MOST_IDS_NAMED])) + " and more" * (len(ids) > _MOST_IDS_NAMED)
    return [f"{what}: {len(ids):,} ({named})"] if ids else []
