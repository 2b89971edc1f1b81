"""From a table of sections to the programme, its summary and what the user should know."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from pavecast.columns import Codes, Floats, Sections
from pavecast.errors import InputError, quoted
from pavecast.jobs.contract import SummaryRow
from pavecast.jobs.forecast.conditions import US_BANDS, Rating
from pavecast.jobs.plan.budgets import yearly_amounts
from pavecast.jobs.plan.job import PlanJob
from pavecast.jobs.plan.options import PlanOptions
from pavecast.network.programme.admitting import admitted, refuse_if_too_large
from pavecast.network.programme.holding import least_that_holds
from pavecast.network.programme.listing import works_table
from pavecast.network.programme.network import NO_WORK, RoadNetwork
from pavecast.network.programme.outcome import ProgrammeOutcome
from pavecast.network.programme.sequences import Sequencer
from pavecast.network.programme.solver import Solution, choose
from pavecast.results import Column, Results
from pavecast.wear import IRI

# In sections times the squares of the years and the kinds of work. Each takes up to two bytes.
LARGEST_PLAN = 2_000_000_000
DO_NOTHING = "do nothing"
# A first guess at what holds a network: the cheapest works on this share of it each year.
_SHARE_TREATED_A_YEAR = 0.07


@dataclass(frozen=True)
class Plan:
    """`works` is the programme of the first budget, and `results` the sections' flags and faults."""

    works: dict[str, Column]
    results: Results
    _scenarios: list[SummaryRow]
    _notes: list[str]

    def rows(self, *, whole_network: bool = False) -> list[SummaryRow]:
        """The summary, with a row for each scenario and year."""
        return self._scenarios

    def notes(self) -> list[str]:
        return self._notes


def plan(
    job: PlanJob,
    sections: Sections,
    row_numbers: Codes,
    options: PlanOptions,
    *,
    rejects_bad_rows: bool = False,
    largest: float = LARGEST_PLAN,
) -> Plan:
    """For sections that have been gathered. `largest` limits the plan's size."""
    refuse_if_too_large(sections.size, options.years, len(job.treatments), largest)
    results = job.run(sections, options)
    if rejects_bad_rows:
        results.faults.raise_if_any(row_numbers)
    network, rows, notes = admitted(job, sections, results, row_numbers, options, largest)
    planner = _Planner(network, options)
    notes += planner.unsuited(job)
    bands = options.forecast(options.years).bands_or(job.forecast.part.bands)
    threshold = options.threshold or (bands or US_BANDS).limits_m_km[1]
    totals = options.model_copy(update={"threshold": threshold}).forecast(options.years)
    rating = Rating(bands, [IRI.name], job.forecast.surfaces) if bands else None

    def scenario(
        name: str, budgets: Floats, outcome: ProgrammeOutcome, gap: float | None
    ) -> list[SummaryRow]:
        whole = {"benefit": float(outcome.works.benefit.sum()), "most_left_to_gain_percent": gap}
        return [
            {"scenario": name} | _when(year, options) | {"budget": float(budgets[year])} | row | whole
            for year, row in enumerate(outcome.years(totals, rating))
        ]

    nothing = ProgrammeOutcome(network, np.full_like(network.committed_kinds, NO_WORK))
    summary, outcomes = scenario(DO_NOTHING, np.zeros(options.years + 1), nothing, None), []
    for text in dict.fromkeys(text.strip() for text in (options.budget, *options.compare)):
        budgets = planner.budgets(text)
        choice = planner.chosen(tuple(budgets))
        outcomes.append(outcome := ProgrammeOutcome(network, choice.programme))
        gap_percent = round(100 * (1 - choice.benefit / choice.bound), 3) if choice.bound else 0.0
        summary += scenario(text, budgets, outcome, gap_percent)
        notes += planner.cautions(text, budgets)
    works = works_table(network, outcomes[0].works, sections.take(rows), row_numbers[rows], options)
    return Plan(works, results, summary, notes)


class _Planner:
    def __init__(self, network: RoadNetwork, options: PlanOptions) -> None:
        self._network, self._options, self._sequencer = network, options, Sequencer(network)
        self._committed = network.spending(network.committed_kinds).sum(axis=1).round(2)
        self.chosen = cache(self._choose)

    def budgets(self, text: str) -> Floats:
        """For each year from 0."""
        amounts = yearly_amounts(text, self._options.years) or (self._holding(),) * self._options.years
        budgets = np.array([0.0, *amounts])
        if (over := np.flatnonzero(self._committed > budgets)).size:
            year = int(over[0])
            raise InputError(
                f"Committed works cost {self._committed[year]:,.2f} in "
                f"{_year_in_words(year, self._options)}, "
                f"and its budget is {budgets[year]:,.2f}; raise it, or move some works"
            )
        return budgets

    def unsuited(self, job: PlanJob) -> list[str]:
        costs = zip(self._network.kinds, self._sequencer.least_costs, strict=True)
        used = {kind.place for kind, cost in costs if cost < np.inf}
        return [
            f"Treatment {quoted(one.name)} suits no section in any year. It needs one of its surfaces, "
            "within its range of IRI, that it would make at least 10% smoother"
            for place, one in enumerate(job.treatments)
            if place not in used
        ]

    def cautions(self, text: str, budgets: Floats) -> list[str]:
        cheapest, left = self._sequencer.least_costs.min(), (budgets - self._committed).max()
        if not left < cheapest < np.inf:
            return []
        return [
            f"The budget {quoted(text)} is too small for any new works: the cheapest cost {cheapest:,.2f}, "
            f"and no year has over {left:,.2f} to spend. A budget is for one year, in the money of "
            "cost_per_km"
        ]

    def _choose(self, budgets: tuple[float, ...]) -> Solution:
        return choose(self._network, self._sequencer, np.array(budgets))

    def _holding(self) -> float:
        network = self._network

        def worsening_at(amount: float, roughly: bool) -> float:
            budgets = np.array([0.0, *[amount] * network.years])
            choice = (
                choose(network, self._sequencer, budgets, roughly=True)
                if roughly
                else self.chosen(tuple(budgets))
            )
            means = ProgrammeOutcome(network, choice.programme).mean_m_km(network.length_km)
            return float(means[-1] - means[0])

        guess = _SHARE_TREATED_A_YEAR * network.costs[:-1].min(axis=0).sum()
        return least_that_holds(worsening_at, self._committed.max(), guess, network.costs.max(axis=0).sum())


def _when(year: int, options: PlanOptions) -> SummaryRow:
    return {"year": year} | (
        {} if options.start_year is None else {"calendar_year": options.start_year + year}
    )


def _year_in_words(year: int, options: PlanOptions) -> str:
    return f"year {year}" + ("" if options.start_year is None else f" ({options.start_year + year})")
