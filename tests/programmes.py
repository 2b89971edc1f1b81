"""Synthetic networks to plan, and the rules that a programme is compared with."""

import numpy as np
import polars as pl

from pavecast.columns import Sections
from pavecast.jobs.forecast.distribution import mean_wear
from pavecast.jobs.forecast.state import Curve
from pavecast.jobs.plan.options import PlanOptions
from pavecast.network.programme.admitting import admitted
from pavecast.network.programme.network import NO_WORK
from pavecast.network.programme.outcome import Outcome
from pavecast.network.programme.sequences import LEAST_YEARS_BETWEEN_WORKS

_COLUMNS = (
    *("treatment", "cost_per_km", "surface", "min_iri_m_km", "max_iri_m_km"),
    *("treated_iri_m_km", "treated_surface"),
)
# The costs are made up.
TREATMENTS = [
    dict(zip(_COLUMNS, row, strict=True))
    for row in (
        ("Thin overlay", 70_000, "ac", 1.2, 2.2, 1.1, None),
        ("Mill and overlay", 160_000, "ac", None, None, None, None),
        ("Grinding", 60_000, "concrete", 1.3, 2.8, 1.2, None),
        ("Concrete overlay", 220_000, "concrete", 1.6, None, None, "ac"),
        ("Reconstruction", 700_000, None, 2.5, None, 0.7, None),
    )
]


def synthetic_network(size, seed=0):
    draws = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "id": [f"S{number}" for number in range(size)],
            "surface": draws.choice(["ac", "concrete"], size, p=[0.8, 0.2]),
            "iri_m_km": draws.lognormal(0.5, 0.4, size).round(2),
            "aadt": draws.lognormal(8.3, 1, size).round(),
            "truck_percent": draws.uniform(4, 20, size).round(1),
            "length_km": draws.uniform(0.2, 4, size).round(3),
        }
    )


def network_of(model, sections, treatments, **given):
    """What the planner chooses for."""
    table = Sections.of({name: [row.get(name) for row in treatments] for name in _COLUMNS})
    for name in {"surface", "treated_surface"} & table.numbers.keys():
        del table.numbers[name]
    job, options = model.planner().with_tables({"treatments": table}), PlanOptions(budget=0, **given)
    sections = job.gather(sections)[1]
    return admitted(job, sections, job.run(sections, options), np.arange(sections.size), options, np.inf)[0]


def benefit_of(network, programme):
    return Outcome(network, programme).works.benefit.sum()


def year_by_year(network, budget, worst_first):
    """Each year, each section's best value for money, in order of roughness or of that value."""
    programme = np.full_like(network.committed_kinds, NO_WORK)
    curve = Curve(*(values.copy() for values in network.outlook.untreated.arrays))
    surfaces, last_year = network.outlook.surveyed.surface_codes.copy(), np.full(network.size, -99)
    for year in range(1, network.years + 1):
        before, old, lives, values = curve.wear[:, year], mean_wear(curve)[:, year:], [], []
        for code, kind in enumerate(network.kinds):
            level = np.where(last_year > 0, *(network.level_after(code, year, x) for x in (True, False)))
            laid = np.full(network.size, kind.surface)
            lives.append(network.new_life(level, laid, network.is_usual(code, year), year))
            saved = (old - mean_wear(lives[-1])) @ network.discounts[year:] * network.traffic
            suits = network.suits(code, surfaces, before, level)
            suits &= year - last_year >= LEAST_YEARS_BETWEEN_WORKS
            values.append(np.where(suits, saved / kind.treatment.cost_per_km, -1))
        kinds, value, left = np.argmax(values, axis=0), np.max(values, axis=0), budget
        for row in np.argsort(-(before if worst_first else value)):
            if value[row] > 0 and (cost := network.costs[kinds[row], row]) <= left:
                left, programme[year, row], last_year[row] = left - cost, kinds[row], year
                surfaces[row] = network.kinds[kinds[row]].surface
                for column, new in zip(curve.arrays, lives[kinds[row]].arrays, strict=True):
                    column[row, year:] = new[row]
    return programme
