"""What is expected of each section in each year, over all the ways that it may turn out.

A section that turns out rough in one year is taken to be as unlucky in the others. So a trigger treats the
roughest outcomes first, and each treatment starts a new life with the probability that it happens then.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from pavecast.columns import Codes, Floats
from pavecast.jobs.forecast.curves import POINTS_A_BLOCK, Curves
from pavecast.jobs.forecast.distribution import Z_90, mean_wear, probability_from
from pavecast.jobs.forecast.state import Curve, State, rows_of
from pavecast.jobs.forecast.treatments import TreatmentPlan, treated_state
from pavecast.wear import IRI, Index

# A life is a road between two treatments. It has these quantities, then the chance of passing each limit.
_MEAN, _MEDIAN, _SQUARE, _TREATED, _DUE, _PAST = range(6)


class Expected(NamedTuple):
    """Each array is [sections, years]. All but the first two are probabilities.

    `due` is that of first reaching the threshold, or the trigger if that comes sooner, in the year. `past`
    has an entry for each limit that was asked about.
    """

    wear: Floats
    variance: Floats
    treated: Floats
    due: Floats
    past: list[Floats]


@dataclass(frozen=True, slots=True)
class Outlook:
    """`untreated` is each section's curve at `elapsed_years` if nothing is done.

    `followers` are the other indices' outlooks. They are treated when this one is, by chance independently.
    """

    curves: Curves
    surveyed: State
    elapsed_years: Floats
    untreated: Curve
    plan: TreatmentPlan | None
    followers: tuple[Outlook, ...] = ()

    def blocks(self) -> Iterator[tuple[slice, Outlook]]:
        """A few rows at a time, which bounds the memory that `expected` takes."""
        size, years = self.untreated.wear.shape
        step = max(1, POINTS_A_BLOCK // years)
        if size <= step:
            yield slice(None), self
            return
        for start in range(0, size, step):
            yield (rows := slice(start, start + step)), self.take(rows)

    def take(self, rows: slice | Codes) -> Outlook:
        plan = self.plan and TreatmentPlan(*(values[rows] for values in self.plan.arrays))
        parts = self.surveyed.take(rows), rows_of(self.elapsed_years, rows), self.untreated.take(rows)
        return Outlook(self.curves, *parts, plan, tuple(one.take(rows) for one in self.followers))

    def mean_and_past(self, limit_wear: float | None, lead: Outlook | None) -> tuple[Floats, Floats | None]:
        """The mean, and the chance of being past the threshold, as a section's own row shows them."""
        limits, index, parts = [] if limit_wear is None else [limit_wear], self.curves.index, []
        for rows, block in self.blocks():
            if self.plan is None:
                curve = block.untreated
                parts.append([mean_wear(curve, index), *(probability_from(curve, x, index) for x in limits)])
            else:
                expected = block.expected(limits, lead=lead and lead.take(rows))
                parts.append([expected.wear, *expected.past])
        mean, *past = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        return mean, past[0] if past else None

    def expected(
        self, limits_wear: Sequence[float], shared_sds: float = 0.0, lead: Outlook | None = None
    ) -> Expected:
        """The first limit is the threshold. `shared_sds` of the shared error are added to every outcome."""
        if (plan := self.plan) is None:
            return expected_if_untreated(self.untreated, limits_wear, shared_sds, self.curves.index)

        def life(first_year: int) -> Floats:
            own = self._life_from(first_year, limits_wear, shared_sds)
            if lead is not None:
                treated = lead._life_from(first_year, [], shared_sds)[_TREATED]
                own *= 1 - treated.cumsum(axis=1)
                own[_TREATED] = treated
            return own

        return _expected(self._over_all_lives(plan, life))

    def _life_from(self, year: int, limits_wear: Sequence[float], shared_sds: float) -> Floats:
        """Of the road as it is, for year 0; else of one that is treated in that year."""
        plan = self.plan
        assert plan is not None
        curve, index, count = self.untreated, self.curves.index, self.untreated.wear.shape[1]
        if year:
            laid = plan.treated_wear[:, year], plan.surface_codes
            state = treated_state(self.surveyed, *laid, self.elapsed_years[:, year : year + 1])
            curve = self.curves.after(state, np.arange(float(count - year))[None])
            curve = self.curves.unsure_of_works(curve, plan.surface_codes, plan.is_usual)
        return _life(
            curve, limits_wear, shared_sds, plan.trigger_iri_m_km[:, None] if index is IRI else None, index
        )

    def _over_all_lives(self, plan: TreatmentPlan, life: Callable[[int], Floats]) -> Floats:
        count, new_life = self.untreated.wear.shape[1], cache(life)
        years, planned = np.arange(count), plan.year[:, None]
        totals = life(0) * ~(years >= planned)
        for year in range(1, count):
            totals[_TREATED, :, year] += plan.year == year
            chance = totals[_TREATED, :, year, None]
            if chance.any():
                fresh = new_life(self._first_year_like(plan, year))[:, :, : count - year]
                is_cut_short = (planned > year) & (years[year:] >= planned)
                totals[:, :, year:] += np.where(chance > 0, fresh, 0.0) * (chance * ~is_cut_short)
        return totals

    def _first_year_like(self, plan: TreatmentPlan, year: int) -> int:
        """New roads differ only by what the works leave, and by the growth of traffic."""
        if self.surveyed.traffic_growth is not None:
            return year
        wear = plan.treated_wear
        return next(
            x for x in range(1, year + 1) if np.array_equal(wear[:, x], wear[:, year], equal_nan=True)
        )


def expected_if_untreated(
    curve: Curve, limits_wear: Sequence[float], shared_sds: float, index: Index
) -> Expected:
    return _expected(_life(curve, limits_wear, shared_sds, None, index))


def _expected(quantities: Floats) -> Expected:
    mean, medians, squares, treated, due, *past = quantities
    return Expected(mean, np.maximum(squares - medians**2, 0.0), treated, due, past)


def _life(
    curve: Curve, limits_wear: Sequence[float], shared_sds: float, trigger_wear: Floats | None, index: Index
) -> Floats:
    """[quantities, sections, years] of a road until a trigger ends its life. All add up over lives."""
    if shared_sds:
        curve = curve._replace(wear=curve.wear * np.exp(shared_sds * curve.shared))
    lasting: Floats | None = None
    if trigger_wear is not None:
        # A system can have no answer in years that the typical section never sees untreated.
        answered = np.maximum.accumulate(~np.isnan(curve.wear) * np.arange(curve.wear.shape[1]), axis=1)
        curve = Curve(*(np.nan_to_num(np.take_along_axis(x, answered, 1)) for x in curve.arrays))
        curve = curve._replace(wear=np.maximum(curve.wear, 1e-9))
        reached = probability_from(curve, np.nan_to_num(trigger_wear, nan=1e100))
        reached[:, 0] = 0.0
        lasting = 1 - np.maximum.accumulate(reached, axis=1)

    life = np.zeros((_PAST + len(limits_wear), *curve.wear.shape))
    life[_MEAN], life[_MEDIAN] = mean_wear(curve, index, lasting), curve.wear
    life[_SQUARE] = np.square(curve.wear) * (1 + np.square((curve.below + curve.above) / (2 * Z_90)))
    for past, limit_wear in zip(life[_PAST:], limits_wear, strict=True):
        past[:] = probability_from(curve, limit_wear, index)
    fallen_due = np.maximum.accumulate(life[_PAST], axis=1) if limits_wear else life[_DUE]
    if lasting is not None:
        life[[_MEDIAN, _SQUARE]] *= lasting
        life[_TREATED, :, 1:] = lasting[:, :-1] - lasting[:, 1:]
        fallen_due = np.maximum(fallen_due, 1 - lasting)
        life[_PAST:] = np.maximum(life[_PAST:] - (1 - lasting), 0.0)
    life[_DUE] = np.diff(fallen_due, axis=1, prepend=0.0)
    return life
