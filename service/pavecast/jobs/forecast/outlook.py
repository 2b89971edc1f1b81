"""What is expected of each section in each year, over all the ways that it may turn out.

A section that turns out rough in one year is taken to be as unlucky in the others. So a trigger treats the
roughest outcomes first, and each treatment starts a new life with the probability that it happens then.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from pavecast.columns import Floats
from pavecast.jobs.forecast.curves import POINTS_A_BLOCK, Curves
from pavecast.jobs.forecast.distribution import Z_90, mean_m_km, probability_from
from pavecast.jobs.forecast.state import Curve, State, rows_of
from pavecast.jobs.forecast.treatments import TreatmentPlan, treated_state

# The quantities of a life, which then has the chance of being past each limit.
_MEAN, _MEDIAN, _SQUARE, _TREATED, _DUE, _PAST = range(6)


class Expected(NamedTuple):
    """Each array is [sections, years]. All but the first two are probabilities.

    `due` is that of first reaching the threshold, or the trigger if that comes sooner, in the year. `past`
    has an entry for each limit that was asked about.
    """

    iri_m_km: Floats
    variance: Floats
    treated: Floats
    due: Floats
    past: list[Floats]


@dataclass(frozen=True, slots=True)
class Outlook:
    """`untreated` is each section's curve at `elapsed_years` if nothing is done."""

    curves: Curves
    surveyed: State
    elapsed_years: Floats
    untreated: Curve
    plan: TreatmentPlan | None

    def blocks(self) -> Iterator[tuple[slice, "Outlook"]]:
        """A few rows at a time, which bounds the memory that `expected` takes."""
        size, years = self.untreated.iri.shape
        step = max(1, POINTS_A_BLOCK // years)
        if size <= step:
            yield slice(None), self
            return
        for start in range(0, size, step):
            rows = slice(start, start + step)
            plan = self.plan and TreatmentPlan(*(values[rows] for values in self.plan.arrays))
            parts = self.surveyed.take(rows), rows_of(self.elapsed_years, rows), self.untreated.take(rows)
            yield rows, Outlook(self.curves, *parts, plan)

    def mean_and_past(self, threshold_m_km: float | None) -> tuple[Floats, Floats | None]:
        """The two that a section's own row shows."""
        limits = [] if threshold_m_km is None else [threshold_m_km]
        parts = []
        for _, block in self.blocks():
            if self.plan is None:
                parts.append(
                    [mean_m_km(block.untreated), *(probability_from(block.untreated, x) for x in limits)]
                )
            else:
                expected = block.expected(limits)
                parts.append([expected.iri_m_km, *expected.past])
        mean, *past = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        return mean, past[0] if past else None

    def expected(self, limits_m_km: Sequence[float], shared_sds: float = 0.0) -> Expected:
        """The first limit is the threshold. `shared_sds` of the shared error are added to every outcome."""
        if (plan := self.plan) is None:
            return expected_if_untreated(self.untreated, limits_m_km, shared_sds)
        trigger_m_km = plan.trigger_iri_m_km[:, None]
        return _expected(
            self._over_all_lives(plan, lambda x: _life(x, limits_m_km, shared_sds, trigger_m_km))
        )

    def _over_all_lives(self, plan: TreatmentPlan, life: Callable[[Curve], Floats]) -> Floats:
        size, count = self.untreated.iri.shape
        years, planned = np.arange(count), plan.year[:, None]

        @cache
        def new_life(year: int) -> Floats:
            since_survey = self.elapsed_years[:, year : year + 1]
            state = treated_state(self.surveyed, plan, np.arange(size), since_survey)
            return life(self.curves.after(state, np.arange(float(count - year))[None]))

        totals = life(self.untreated) * ~(years >= planned)
        for year in range(1, count):
            totals[_TREATED, :, year] += plan.year == year
            chance = totals[_TREATED, :, year, None]
            if chance.any():
                # Only the growth of traffic makes one year's new road differ from another's.
                fresh = new_life(1 if self.surveyed.traffic_growth is None else year)[:, :, : count - year]
                is_cut_short = (planned > year) & (years[year:] >= planned)
                totals[:, :, year:] += fresh * (chance * ~is_cut_short)
        return totals


def expected_if_untreated(curve: Curve, limits_m_km: Sequence[float], shared_sds: float = 0.0) -> Expected:
    return _expected(_life(curve, limits_m_km, shared_sds, None))


def _expected(quantities: Floats) -> Expected:
    mean, medians, squares, treated, due, *past = quantities
    return Expected(mean, np.maximum(squares - medians**2, 0.0), treated, due, past)


def _life(
    curve: Curve, limits_m_km: Sequence[float], shared_sds: float, trigger_m_km: Floats | None
) -> Floats:
    """[quantities, sections, years] of a road until a trigger ends its life. All add up over lives."""
    if shared_sds:
        curve = curve._replace(iri=curve.iri * np.exp(shared_sds * curve.shared))
    lasting: Floats | None = None
    if trigger_m_km is not None:
        # A system can have no answer in years that the typical section never sees untreated.
        answered = np.maximum.accumulate(~np.isnan(curve.iri) * np.arange(curve.iri.shape[1]), axis=1)
        curve = Curve(*(np.nan_to_num(np.take_along_axis(x, answered, 1)) for x in curve.arrays))
        curve = curve._replace(iri=np.maximum(curve.iri, 1e-9))
        reached = probability_from(curve, np.nan_to_num(trigger_m_km, nan=1e100))
        reached[:, 0] = 0.0
        lasting = 1 - np.maximum.accumulate(reached, axis=1)

    life = np.zeros((_PAST + len(limits_m_km), *curve.iri.shape))
    life[_MEAN], life[_MEDIAN] = mean_m_km(curve, lasting), curve.iri
    life[_SQUARE] = np.square(curve.iri) * (1 + np.square((curve.below + curve.above) / (2 * Z_90)))
    for past, limit_m_km in zip(life[_PAST:], limits_m_km, strict=True):
        past[:] = probability_from(curve, limit_m_km)
    fallen_due = np.maximum.accumulate(life[_PAST], axis=1) if limits_m_km else life[_DUE]
    if lasting is not None:
        life[[_MEDIAN, _SQUARE]] *= lasting
        life[_TREATED, :, 1:] = lasting[:, :-1] - lasting[:, 1:]
        fallen_due = np.maximum(fallen_due, 1 - lasting)
        life[_PAST:] = np.maximum(life[_PAST:] - (1 - lasting), 0.0)
    life[_DUE] = np.diff(fallen_due, axis=1, prepend=0.0)
    return life
