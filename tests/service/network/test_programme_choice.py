"""The programme against an integer programme over every sequence, and against simple rules."""

from itertools import combinations, pairwise, product

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, milp
from scipy.sparse import coo_array

import pavecast
from pavecast.columns import Sections
from pavecast.network.programme.network import NO_WORK
from pavecast.network.programme.outcome import Outcome
from pavecast.network.programme.sequences import LEAST_YEARS_BETWEEN_WORKS, Sequencer
from pavecast.network.programme.solver import choose
from pavecast.tables.table import read_sections
from tests.programmes import TREATMENTS, benefit_of, network_of, synthetic_network, year_by_year

MODEL = pavecast.load("mndot")


def synthetic(size, seed, years, treatments=TREATMENTS):
    sections = Sections.of(synthetic_network(size, seed).to_dict(as_series=False))
    return network_of(MODEL, sections, treatments, years=years)


def chosen(network, budget):
    return choose(network, Sequencer(network), np.array([0] + [budget] * network.years))


def every_sequence(network):
    """The sections that each suits, its benefit on them and its yearly costs."""
    for count in range(1, network.years):
        for years in combinations(range(1, network.years + 1), count):
            if any(b - a < LEAST_YEARS_BETWEEN_WORKS for a, b in pairwise(years)):
                continue
            for kinds in product(range(len(network.kinds)), repeat=count):
                programme = np.full_like(network.committed_kinds, NO_WORK)
                programme[list(years)] = np.array(kinds)[:, None]
                works, surface = Outcome(network, programme).works, network.outlook.surveyed.surface_codes
                suits = np.ones(network.size, bool)
                for year, code in zip(years, kinds, strict=True):
                    own = works.year == year
                    suits &= network.suits(code, surface, works.before_m_km[own], works.after_m_km[own])
                    surface = network.kinds[code].surface
                benefits = np.bincount(works.row, works.benefit)
                yield np.flatnonzero(suits), benefits[suits], network.spending(programme)[:, suits]


def best_possible(network, budget, whole):
    rows, benefits, costs = map(np.hstack, zip(*every_sequence(network), strict=True))
    one_each = coo_array((np.ones(rows.size), (rows, np.arange(rows.size))))
    limits = [LinearConstraint(one_each, ub=1), LinearConstraint(costs / budget, ub=1)]
    return -milp(-benefits, constraints=limits, integrality=np.full(rows.size, int(whole))).fun


@pytest.mark.parametrize("budget", [3e6, 20e6])
def test_five_hundred_sections_are_within_one_percent_of_a_bound_over_every_sequence(budget):
    network = synthetic(500, 1, 5, TREATMENTS[:4])
    choice, bound = chosen(network, budget), best_possible(network, budget, whole=False)
    assert 0.99 * bound <= benefit_of(network, choice.programme) <= bound
    assert choice.benefit == pytest.approx(benefit_of(network, choice.programme), rel=1e-4)
    assert choice.bound == pytest.approx(bound, rel=2e-3)


@pytest.mark.parametrize("seed", range(4))
def test_a_dozen_sections_get_nearly_the_best_whole_programme(seed):
    network = synthetic(12, seed, 4, TREATMENTS[:3])
    choice, best = chosen(network, 400_000), best_possible(network, 400_000, whole=True)
    assert 0.99 * best <= choice.benefit <= 1.001 * best <= 1.002 * choice.bound
    assert (network.spending(choice.programme).sum(axis=1) <= 400_000).all()


@pytest.mark.parametrize("budget", [2e6, 6e6, 15e6])
def test_ten_years_of_five_hundred_sections_prove_their_own_bound_and_beat_both_rules(budget):
    network = synthetic(500, 2, 10)
    choice = chosen(network, budget)
    assert choice.benefit >= 0.99 * choice.bound
    for worst_first in (True, False):
        assert choice.benefit > benefit_of(network, year_by_year(network, budget, worst_first))


def test_minnesota_gains_over_worst_first(reference_data):
    """`pytest -s` prints the figures of docs/programme.md."""
    sections = read_sections(reference_data / "mndot.csv", MODEL.planner().fields)
    network = network_of(MODEL, sections, TREATMENTS, start_year=2015)
    for budget in (50e6, 100e6, 200e6):
        choice = chosen(network, budget)
        worst, value = (benefit_of(network, year_by_year(network, budget, x)) for x in (True, False))
        gains = [f"{choice.benefit / other - 1:.2%}" for other in (worst, value, choice.bound)]
        print(f"{budget:,.0f} against worst first, best value first and the bound:", *gains)
        assert choice.benefit > max(1.15 * worst, value, 0.995 * choice.bound)
