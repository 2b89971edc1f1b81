"""Earlier surveys and works of the lanes, and what they say of any piece of road.

Every start and end of a row cuts the road into cells, so surveys need not share their sections. Values are
held as badness, an index times its `worse_sign`, so that greater is always worse.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product, zip_longest
from typing import NamedTuple

import numpy as np

from pavecast.columns import Codes, Floats, Mask, Sections
from pavecast.errors import LimitError
from pavecast.fields import FIELDS
from pavecast.history.identity import differs_from_previous
from pavecast.history.periods import latest_marked
from pavecast.history.places import (
    CARRIAGEWAY_M,
    carriageway_numbers,
    expanded,
    metres,
    road_key,
    road_number,
)

# Lanes are often driven on different days; only a longer pause starts a new survey.
SAME_SURVEY_DAYS = 60
# The surveyed lane's value from this much earlier still stands for it at another lane's survey.
LONGEST_LAG_DAYS = 183
# A day's code counts from 1, and 0 is no date.
_DAY_CODES, _DAY_ZERO = 2**17, FIELDS["survey_date"].low - 1
# Two surveys never start on the same metre, so this share of a section at each end is not looked at.
_END_SHARE = 0.1
# These bound the work that a request can ask for.
_MOST_CELLS_A_SECTION, _PIECES_A_PASS = 256, 2**16
_MOST_CELLS_A_ROW, _SPARE_CELLS, _MOST_ROADS_ALIKE = 4, 2**20, 8


@dataclass(frozen=True)
class LaneLayout:
    """What a model needs of a record. `only_road` stands in for a missing road name."""

    surveyed_lane: int
    predicted_lanes: Sequence[int]
    indices: Sequence[str]
    worse_signs: Floats
    section_km: float
    only_road: str | None = None


class Measured(NamedTuple):
    """Each has the shape [sections, predicted lanes, indices], and NaN for nothing known.

    `last` is the lane's mean badness over the section, and `surveyed_then` the surveyed lane's at that time.
    `worst` is the greatest in any part of the section that no later survey is known to replace. `share` is
    the part of the section that was measured, and `works_day` the latest works that cover all of it.
    """

    last: Floats
    surveyed_then: Floats
    worst: Floats
    day: Floats
    share: Floats
    works_day: Floats


class LaneRecord:
    """`rows` are checked, and each has a chainage and a lane of the layout."""

    def __init__(self, rows: Sections, layout: LaneLayout, *, is_given: bool = False) -> None:
        """A survey that `is_given` by the user is meant for these sections, and a model's own may not be."""
        self._layout, self._is_given, road = layout, is_given, rows.label("road")
        names = [*road.names, layout.only_road]
        used = dict.fromkeys(road_key(names[code]) for code in np.unique(road.codes))
        self._roads = {key: number for number, key in enumerate(used)}
        self._roads_by_number: dict[str | None, list[int]] = {}
        for key in filter(road_number, self._roads):
            self._roads_by_number.setdefault(road_number(key), []).append(self._roads[key])
        roads = self._road_places(rows)
        carriageway = carriageway_numbers(roads, np.nan_to_num(rows.number("direction")))
        self._carriageways = np.unique(carriageway)

        lanes = np.array([*layout.predicted_lanes, layout.surveyed_lane])
        lane = (rows.number("lane")[:, None] == lanes).argmax(axis=1)
        day = _day_codes(rows.number("survey_date"), 0)
        start = carriageway * CARRIAGEWAY_M + metres(rows.number("chainage_km"))
        end = start + self._lengths_m(rows, start, day * lanes.size + lane)
        self._edges = np.unique(np.concatenate([[-CARRIAGEWAY_M, 2**62], start, end]))
        self._spans = first, stop = np.searchsorted(self._edges, start), np.searchsorted(self._edges, end)
        if (stop - first).sum() > _MOST_CELLS_A_ROW * rows.size + _SPARE_CELLS:
            raise LimitError("The previous surveys overlap too much; check length_km, or give fewer surveys")
        row, offset = expanded(stop - first)
        slot_keys = ((first[row] + offset) * lanes.size + lane[row]) * _DAY_CODES

        works = _day_codes(rows.number("works_date"), 0)[row]
        self._works_keys = np.append(-1, np.sort((slot_keys + works)[works > 0]))
        badness = np.column_stack([rows.number(index) for index in layout.indices]) * layout.worse_signs
        worst = np.full((len(self._roads), lanes.size, len(layout.indices)), np.nan)
        np.fmax.at(worst, (roads, lane), badness)
        self._worst_by_road = worst[:, :-1]
        # Too many to search place by place, so a failure anywhere on them counts.
        self._worst_of_crowded = {
            number: np.fmax.reduce(self._worst_by_road[alike])
            for number, alike in self._roads_by_number.items()
            if len(alike) > _MOST_ROADS_ALIKE
        }
        keys = np.append(-1, slot_keys + day[row])
        order = np.argsort(keys)
        firsts = np.flatnonzero(differs_from_previous(keys[order]))
        self._keys = keys[order][firsts]
        # Entry 0 stands for nothing found. Of runs on one day, the worst counts.
        badness = np.vstack([np.full(len(layout.indices), np.nan), badness[row]])
        self._states = self._states_of(np.fmax.reduceat(badness[order], firsts))
        self._visited = np.zeros(self._edges.size, np.bool_)
        self._was_asked = False

    def _lengths_m(self, rows: Sections, start: Codes, survey: Codes) -> Codes:
        """A row with no length runs to the next of its survey and lane, but for one section at most."""
        given_km, usual_km = rows.number("length_km"), self._layout.section_km
        if np.isnan(given_km).any():
            starts, rank = np.unique(start, return_inverse=True)
            keys, own = np.unique(survey * starts.size + rank, return_inverse=True)
            steps_km = np.where(
                np.diff(keys // starts.size), np.inf, np.diff(starts[keys % starts.size]) / 1000
            )
            given_km = np.where(
                np.isnan(given_km), np.append(steps_km, np.inf)[own].clip(max=usual_km), given_km
            )
        return metres(np.where(given_km > 0, given_km, usual_km)).clip(1)

    def _states_of(self, badness: Floats) -> Floats:
        """What is known at each entry: [entries, the first four of `Measured`, indices]."""
        slots, days = np.divmod(self._keys, _DAY_CODES)
        days[0] = 0
        slot_start = latest_marked(differs_from_previous(slots))
        lane_count = len(self._layout.predicted_lanes) + 1
        surveyed_slots = slots - slots % lane_count + lane_count - 1
        beside = _latest(self._keys, surveyed_slots, np.where(days > 0, days + SAME_SURVEY_DAYS, 0))
        states = np.empty((len(slots), 4, badness.shape[1]))
        for index, values in enumerate(badness.T):
            source = latest_marked(~np.isnan(values))
            source[source < slot_start] = 0
            then = source[beside[source]]
            then[days[then] < days[source] - LONGEST_LAG_DAYS] = 0
            undated = np.where(days[slot_start] == 0, values[slot_start], np.nan)
            found = (values[source], values[then], np.fmax(values[source], undated), _days(days[source]))
            states[:, :, index] = np.transpose(found)
        return states

    def _road_places(self, sections: Sections) -> Codes:
        road = sections.label("road")
        numbers = [self._roads.get(road_key(name), -1) for name in (*road.names, self._layout.only_road)]
        return np.array(numbers, np.intp)[road.codes]

    def measured(self, sections: Sections, chainage_km: Floats, *, visit: bool = False) -> Measured:
        """As at each section's date. A NaN chainage finds nothing. `visit` counts for `unvisited_rows`."""
        road, direction = self._road_places(sections), np.nan_to_num(sections.number("direction"))
        carriageway = carriageway_numbers(road, direction)
        is_placed, is_known = ~np.isnan(chainage_km), self._has(carriageway)
        shape = (sections.size, len(self._layout.predicted_lanes), len(self._layout.indices))
        found = np.full((len(Measured._fields), *shape), np.nan)
        length_km, day = sections.number("length_km"), sections.number("survey_date")
        self._was_asked |= visit

        def along(rows: Codes, carriageways: Codes, visit: bool) -> Floats:
            start = carriageways[rows] * CARRIAGEWAY_M + metres(chainage_km[rows])
            return self._along(start, length_km[rows], day[rows], visit)

        if (rows := np.flatnonzero(is_placed & is_known)).size:
            found[:, rows] = along(rows, carriageway, visit)
        # Where one side lacks the road or the direction, or names the road in another way, the place may be
        # the same. That is too little to predict from, and enough to withhold a pass.
        if np.count_nonzero(unsure := is_placed & ~is_known):
            worst = Measured(*found).worst
            self._add_crowded_roads(worst, sections, unsure)
            for road, way in product(self._possible_roads(sections), (1, 0, -1)):
                other = carriageway_numbers(road, np.full(sections.size, way))
                if (rows := np.flatnonzero(unsure & (direction * way >= 0) & self._has(other))).size:
                    worst[rows] = np.fmax(worst[rows], Measured(*along(rows, other, False)).worst)
        return Measured(*found)

    def worst_on_the_road(self, sections: Sections) -> Floats:
        """Each lane's greatest badness anywhere on a section's road, or on any road if it names none."""
        by_road = np.append(self._worst_by_road, np.full_like(self._worst_by_road[:1], np.nan), axis=0)
        worst: Floats = np.fmax.reduce([by_road[road] for road in self._possible_roads(sections)])
        worst[sections.label("road").codes < 0] = np.fmax.reduce(by_road)
        self._add_crowded_roads(worst, sections, np.ones(sections.size, np.bool_))
        return worst

    def _add_crowded_roads(self, worst: Floats, sections: Sections, rows: Mask) -> None:
        if self._worst_of_crowded:
            road, unknown = sections.label("road"), np.full(worst.shape[1:], np.nan)
            numbers = (None if road_key(name) in self._roads else road_number(name) for name in road.names)
            by_name = np.array(
                [*(self._worst_of_crowded.get(number, unknown) for number in numbers), unknown]
            )
            worst[rows] = np.fmax(worst[rows], by_name[road.codes[rows]])

    def _possible_roads(self, sections: Sections) -> Codes:
        """[choices, sections]: a section's own road, or else those that it may be. -1 is none."""

        def possible(name: str | None) -> list[int]:
            if (key := road_key(name or self._layout.only_road)) in self._roads:
                return [self._roads[key]]
            if len(self._roads) == 1:
                (only,) = self._roads
                # A road that has a number may have a name too.
                one_has_a_number = (road_number(name) is None) != (road_number(only) is None)
                if name is None or only is None or (self._is_given and one_has_a_number):
                    return [0]
            return self._roads_by_number.get(road_number(name), [-1])[:_MOST_ROADS_ALIKE]

        road = sections.label("road")
        return np.array([*zip_longest(*map(possible, (*road.names, None)), fillvalue=-1)])[:, road.codes]

    def _has(self, carriageway: Codes) -> Mask:
        at = np.searchsorted(self._carriageways, carriageway).clip(max=self._carriageways.size - 1)
        found: Mask = self._carriageways[at] == carriageway
        return found

    def _along(self, start: Codes, length_km: Floats, day: Floats, visit: bool) -> Floats:
        edges, usual_km, has_length = self._edges, self._layout.section_km, length_km > 0
        length_km = np.where(has_length, length_km, usual_km)
        margin = metres(_END_SHARE * length_km.clip(max=usual_km))
        low, high = start + margin, start + metres(length_km).clip(1) - margin
        first = np.searchsorted(edges, low, "right") - 1
        # A section with no length that starts where an earlier one did is taken to be that one.
        high = np.where(~has_length & (edges[first] >= start - margin), high.clip(max=edges[first + 1]), high)
        cells = np.searchsorted(edges, high) - first
        counts = cells.clip(1, _MOST_CELLS_A_SECTION)
        cuts = np.flatnonzero(np.diff(counts.cumsum() // _PIECES_A_PASS)) + 1
        parts = []
        for rows in np.split(np.arange(start.size), cuts):
            piece, offset = expanded(counts[rows])
            row = rows[piece]
            cell = first[row] + offset * cells[row] // counts[row]
            length_m = np.minimum(edges[cell + 1], high[row]) - np.maximum(edges[cell], low[row])
            parts.append(self._over_pieces(cell, day[row], length_m, np.flatnonzero(offset == 0)))
            if visit:
                self._visited[cell] = True
        return np.concatenate(parts, axis=1)

    def _over_pieces(self, cell: Codes, day: Floats, length_m: Codes, firsts: Codes) -> Floats:
        """The fields of `Measured`, where each section's pieces begin at one of `firsts`."""
        lanes = len(self._layout.predicted_lanes)
        slots = cell[:, None] * (lanes + 1) + np.arange(lanes)
        today = _day_codes(day, _DAY_CODES - 1)[:, None]
        entries = _latest(self._keys, slots, (today + SAME_SURVEY_DAYS).clip(max=_DAY_CODES - 1))
        last, then, worst, measured_day = np.moveaxis(self._states[entries], 2, 0)
        works = _latest(self._works_keys, slots, today)
        works_day = np.where(works > 0, _days(self._works_keys[works] % _DAY_CODES), np.nan)[:, :, None]
        is_measured = ~np.isnan(last)
        if firsts.size == cell.size:
            return np.array([last, then, worst, measured_day, is_measured, works_day + np.zeros_like(last)])
        weights = is_measured * length_m[:, None, None]
        measured_m = np.add.reduceat(weights, firsts)
        share = measured_m / np.add.reduceat(length_m, firsts)[:, None, None]
        last, then = (
            np.add.reduceat(np.where(is_measured, values, 0) * weights, firsts)
            / np.where(measured_m, measured_m, np.nan)
            for values in (last, then)
        )
        worst, measured_day = (np.fmax.reduceat(values, firsts) for values in (worst, measured_day))
        return np.array(
            [last, then, worst, measured_day, share, np.minimum.reduceat(works_day, firsts) + 0 * share]
        )

    def unvisited_rows(self) -> int:
        """How many rows lie beside no section so far; 0 until a section has been looked up."""
        visited_before = np.append(0, self._visited.cumsum())
        first, stop = self._spans
        return self._was_asked * int(np.count_nonzero(visited_before[stop] == visited_before[first]))


def _day_codes(days: Floats, missing: int) -> Codes:
    return np.where(np.isnan(days), missing, days - _DAY_ZERO).astype(np.intp)


def _days(codes: Codes) -> Floats:
    return np.where(codes > 0, codes + _DAY_ZERO, np.nan)


def _latest(keys: Codes, slots: Codes, day_codes: Codes) -> Codes:
    """The last entry of each slot up to that day, or 0."""
    at = (np.searchsorted(keys, slots * _DAY_CODES + day_codes, "right") - 1).clip(0)
    return np.where(keys[at] // _DAY_CODES == slots, at, 0)
