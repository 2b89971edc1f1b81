"""Sets each measurement of a lane beside its earlier ones, matched by place as the service matches them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pavecast.columns import Codes, Floats, Labels, Mask, Sections
from pavecast.history.lane_past import PreviousSurveys
from pavecast.history.lane_record import LaneLayout, LaneRecord
from pavecast.jobs.lanes.change import LaneCases
from pavecast.jobs.lanes.scales import worse_signs
from pavecast_training.lanes.pairing import PairedLanes

# The pairs of surveys grow with the square of their number.
_MOST_REPEATS = 400_000


@dataclass(frozen=True)
class Repeats:
    """A row for each lane, place and pair of surveys, and a column for each index, in its own unit.

    The lane went from `last` to `measured`, and the surveyed one from `then` to `now`. `section` is the
    later survey's row in the paired lanes, and `lane` a position in their list of lanes.
    """

    section: Codes
    lane: Codes
    last: Floats
    measured: Floats
    then: Floats
    now: Floats
    years: Floats

    @classmethod
    def joined(cls, parts: Sequence[Sequence[NDArray[Any]]]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: Mask) -> Self:
        return type(self)(*(values[rows] for values in vars(self).values()))

    def with_roles_swapped(self, surveyed_position: int) -> Self:
        """These rows, and the same again with the surveyed lane as the one to predict."""
        lane = np.full_like(self.lane, surveyed_position)
        swapped = (self.section, lane, self.then, self.now, self.last, self.measured, self.years)
        return self.joined([tuple(vars(self).values()), swapped])

    def cases(self, indices: tuple[str, ...]) -> LaneCases:
        return LaneCases.of(indices, self.last, self.then, self.now, self.years)


def repeats_of(pairs: PairedLanes, seed: int) -> Repeats | None:
    lanes, indices, surveys = len(pairs.lanes), len(pairs.indices), int(pairs.survey.max())
    layout = LaneLayout(
        pairs.surveyed_lane, pairs.lanes, pairs.indices, worse_signs(pairs.indices), pairs.section_km
    )
    measured = pairs.measured.reshape(pairs.size, lanes, indices)
    random, is_dated, parts = np.random.default_rng(seed), ~np.isnan(pairs.day), []
    for survey in range(surveys):
        earlier = np.flatnonzero(is_dated & (pairs.survey == survey))
        later = np.flatnonzero(is_dated & (pairs.survey > survey))
        if not (earlier.size and later.size):
            continue
        later = np.sort(random.permutation(later)[: _MOST_REPEATS // (surveys * lanes)])
        rows = _places(pairs, earlier.repeat(lanes + 1))
        rows.numbers["lane"] = np.tile([*pairs.lanes, pairs.surveyed_lane], earlier.size).astype(np.float64)
        values = np.concatenate([measured[earlier], pairs.surveyed[earlier, None]], axis=1)
        rows.numbers.update(zip(pairs.indices, values.reshape(-1, indices).T, strict=True))
        previous = PreviousSurveys(layout, LaneRecord(rows, layout))
        past = previous.past(_places(pairs, later), np.zeros(later.size, np.bool_), 0.0)
        at, lane = np.nonzero(~np.isnan(past.last + measured[later]).all(axis=2))
        section = later[at]
        last, then, years = (one[at, lane] for one in (past.last, past.surveyed_then, past.years_since))
        parts.append((section, lane, last, measured[section, lane], then, pairs.surveyed[section], years))
    return Repeats.joined(parts) if parts else None


def _places(pairs: PairedLanes, rows: Codes) -> Sections:
    numbers = {name: getattr(pairs, name)[rows] for name in ("direction", "chainage_km", "length_km")}
    return Sections(
        rows.size,
        numbers | {"survey_date": pairs.day[rows]},
        {"road": Labels.of(pairs.roads)[pairs.road[rows]]},
    )
