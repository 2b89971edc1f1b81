"""Each section's best sequence of works at given prices of money, by dynamic programming.

A life is a road from one piece of work to the next. Its loss is its expected roughness, discounted and
weighted by length and traffic. A sequence is a path from life to life.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pavecast.columns import Codes, Floats, Mask
from pavecast.jobs.forecast.distribution import mean_wear
from pavecast.jobs.forecast.state import Curve
from pavecast.network.programme.network import NO_WORK, Network, Schedule

LEAST_YEARS_BETWEEN_WORKS = 3
# Few enough that the work on them stays in the processor's cache.
_SECTIONS_A_PART = 4096
_NEVER = np.float32(np.inf)

Values = NDArray[np.float32]


class Sequences(NamedTuple):
    programme: Schedule
    loss: Floats


class _Life(NamedTuple):
    """`losses` is [later years + 1, sections]: up to works in each later year, and then with none.

    `allowed` is [later years, kinds, sections].
    """

    losses: Values
    allowed: Mask


class Sequencer:
    def __init__(self, network: Network) -> None:
        starts = range(0, network.size, _SECTIONS_A_PART)
        self._parts = [_Part(network.take(slice(start, start + _SECTIONS_A_PART))) for start in starts]
        # The cost of each kind's cheapest use that is not committed; infinite if it suits nothing.
        self.least_costs: Floats = np.min([part.least_costs for part in self._parts], axis=0)

    def best(self, prices: Floats, most_costs: Floats) -> Sequences:
        """By year: the loss that a unit of money must save, and the dearest work that may be chosen."""
        found = [part.best(prices, most_costs) for part in self._parts]
        return Sequences(np.hstack([x.programme for x in found]), np.hstack([x.loss for x in found]))


class _Part:
    def __init__(self, network: Network) -> None:
        self._network, self._committed = network, network.committed_kinds
        self._years, self._codes = range(1, network.years + 1), range(len(network.kinds))
        self._levels = {
            is_repeat: np.array(
                [[network.level_after(code, year, is_repeat) for code in self._codes] for year in self._years]
            )
            for is_repeat in (False, True)
        }
        self._courses: dict[tuple[bytes, int, int], tuple[Floats, Floats]] = {}
        self.least_costs = np.full(len(network.kinds), np.inf)
        self._first = self._life(0, None, *self._course_of(network.outlook.untreated))
        # By year, kind, and whether the works that start it are a repeat. Only those that can be reached.
        self._lives: dict[tuple[int, int, bool], _Life] = {}
        for year in self._years:
            self._lives |= dict(self._lives_from(year))
        del self._courses, self._levels

    def best(self, prices: Floats, most_costs: Floats) -> Sequences:
        network, costs = self._network, self._network.costs[:-1]
        is_affordable = (costs <= most_costs[:, None, None]) | (self._committed != NO_WORK)[:, None]
        charges = np.where(is_affordable, prices[:, None, None] * costs, np.inf).astype(np.float32)
        # The charge for works and all the loss that follows them, as first works and as a repeat.
        worths = np.full((2, *charges.shape), _NEVER)
        known: dict[int, Values] = {}
        for (year, code, is_repeat), life in reversed(self._lives.items()):
            if id(life) not in known:
                onward = np.where(life.allowed, worths[1, year + 1 :], _NEVER).min(axis=1) + life.losses[:-1]
                known[id(life)] = np.minimum(onward.min(axis=0, initial=_NEVER), life.losses[-1])
            worths[int(is_repeat), year, code] = known[id(life)] + charges[year, code]

        found = Sequences(np.full(self._committed.shape, NO_WORK, np.int16), np.zeros(network.size))
        self._follow(self._first, np.arange(network.size), worths[0, 1:], found)
        first_years = (found.programme != NO_WORK).argmax(axis=0)
        for (year, code, is_repeat), life in self._lives.items():
            rows = np.flatnonzero((found.programme[year] == code) & ((first_years < year) == is_repeat))
            if rows.size:
                self._follow(life, rows, worths[1, year + 1 :], found)
        return found

    def _follow(self, life: _Life, rows: Codes, worths: Values, found: Sequences) -> None:
        """Add this life's loss to those rows, and the works that end it."""
        losses, kinds = life.losses[:, rows], len(self._codes)
        onward = np.where(life.allowed[:, :, rows], worths[:, :, rows], _NEVER) + losses[:-1, None]
        # No works comes first, so that it wins a tie.
        choice = np.vstack([losses[-1], onward.reshape(-1, rows.size)]).argmin(axis=0) - 1
        found.loss[rows] += losses[choice // kinds, np.arange(rows.size)]
        later, codes = np.divmod(choice[choice >= 0], kinds)
        found.programme[later - len(worths), rows[choice >= 0]] = codes

    def _lives_from(self, year: int) -> Iterator[tuple[tuple[int, int, bool], _Life]]:
        as_first = self._first.allowed[year - 1].any(axis=1)
        as_repeat = np.zeros_like(as_first)
        for (start, _, _), life in self._lives.items():
            as_repeat |= life.allowed[year - start - 1].any(axis=1)
        for code in self._codes:
            surface, made = self._network.kinds[code].surface, dict[bytes, _Life]()
            for is_repeat in [False] * int(as_first[code]) + [True] * int(as_repeat[code]):
                level = self._levels[is_repeat][year - 1, code]
                if (key := level.tobytes()) not in made:
                    made[key] = self._life(year, surface, *self._course(level, code, year))
                yield (year, code, is_repeat), made[key]

    def _course(self, level: Floats, code: int, year: int) -> tuple[Floats, Floats]:
        """Unless traffic grows, an earlier year's new road of the same level serves again."""
        network, is_usual = self._network, self._network.is_usual(code, year)
        surface, grows = network.kinds[code].surface, network.outlook.surveyed.traffic_growth is not None
        if (key := (level.tobytes() + is_usual.tobytes(), surface, year * grows)) not in self._courses:
            curve = network.new_life(level, np.full(level.size, surface), is_usual, year)
            self._courses[key] = self._course_of(curve)
        return self._courses[key]

    @staticmethod
    def _course_of(curve: Curve) -> tuple[Floats, Floats]:
        return curve.wear.T, mean_wear(curve).T

    def _life(self, year: int, surface: int | None, medians: Floats, means: Floats) -> _Life:
        """Of the road as it is, where `surface` is None."""
        network, later = self._network, self._network.years - year
        discounts = network.discounts[year:, None]
        so_far = (means[: len(discounts)] * discounts).cumsum(axis=0) * (network.length_km * network.traffic)
        losses = np.nan_to_num(np.vstack([so_far[:later], so_far[-1]]), nan=np.inf).astype(np.float32)
        is_due = self._committed[year + 1 :] != NO_WORK
        losses[1:][np.logical_or.accumulate(is_due)] = _NEVER

        surfaces = network.outlook.surveyed.surface_codes if surface is None else surface
        levels, before = self._levels[surface is not None][year:], medians[1 : later + 1]
        allowed = np.stack([network.suits(x, surfaces, before, levels[:, x]) for x in self._codes], axis=1)
        allowed &= ~is_due[:, None]
        too_soon = slice(0 if surface is None else LEAST_YEARS_BETWEEN_WORKS - 1)
        allowed[too_soon] = False
        least_costs = np.where(allowed.any(axis=0), network.costs[:-1], np.inf).min(axis=1)
        self.least_costs = np.minimum(self.least_costs, least_costs)
        committed = self._committed[year + 1 :, None] == np.array(self._codes)[:, None]
        committed[too_soon] &= self._committed[year] != NO_WORK
        return _Life(losses, allowed | committed)
