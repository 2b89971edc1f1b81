import numpy as np
import pytest

from pavecast.columns import Sections
from pavecast.jobs.forecast.state import State
from pavecast_training.growth.pairs import MOST_SURVEYS_A_PERIOD, survey_pairs
from tests.histories import history


def pairs_of(columns):
    sections = Sections.of(columns)
    inputs = {"age_years": sections.number("age_years")}
    return survey_pairs(sections, State(sections.label("surface").codes, sections.number("iri_m_km"), inputs))


def paired(ages, years=None, **more):
    """The numbers of the rows that are paired, for one section. Each row's IRI is its number."""
    columns = {"id": ["a"] * len(ages), "surface": ["ac"] * len(ages), "iri_m_km": range(len(ages))}
    dates = {"survey_date": np.array(years, float) * 365.25} if years else {}
    pairs = pairs_of(columns | {"age_years": ages} | dates | more)
    return sorted(zip(pairs.earlier.iri_m_km, pairs.later_iri_m_km, strict=True))


@pytest.mark.parametrize(
    ("ages", "years", "expected"),
    [
        ([2, 4, 7], [0, 2, 5], [(0, 1), (0, 2), (1, 2)]),
        pytest.param([2, 4, 1, 3], [0, 2, 5, 7], [(0, 1), (2, 3)], id="overlay"),
        pytest.param([1, 6], [0, 9], [], id="overlay, and older than before"),
        pytest.param([0.2, 1.5], [0, 2], [], id="a young surface replaced"),
        pytest.param([0, 0, 2], [0, 0.9, 2], [(0, 1), (0, 2), (1, 2)], id="ages rounded down"),
        pytest.param([2, 2, 2.1], [0, 0, 0.1], [], id="runs of one visit"),
        pytest.param([7, 2], None, [(1, 0)], id="no dates"),
    ],
)
def test_pairs_stay_within_one_surfacing_period(ages, years, expected):
    assert paired(ages, years) == expected


def test_a_change_of_surface_ends_a_period():
    assert paired([1, 2, 3], [0, 1, 2], surface=["ac", "dbst", "ac"]) == []


def test_without_dates_a_load_that_falls_with_age_shows_mixed_periods():
    assert paired([1, 2, 3], cumulative_esal=[10, 80, 30]) == []


def test_rows_with_no_id_are_not_paired():
    assert paired([1, 2, 3], id=[None, None, "a"]) == []


def test_a_very_long_series_is_thinned():
    assert len(paired(np.linspace(0, 40, 5000))) == MOST_SURVEYS_A_PERIOD * (MOST_SURVEYS_A_PERIOD - 1) / 2


def test_a_section_stays_in_one_site():
    columns = history(sections=4) | {"site": list("abcdefgh") * 3}
    pairs = pairs_of(columns)
    assert len(set(zip(pairs.sections, pairs.sites, strict=True))) == 4


def test_the_order_of_rows_is_irrelevant():
    columns = history(sections=10)
    order = np.random.default_rng(0).permutation(60)
    shuffled = pairs_of({name: [values[row] for row in order] for name, values in columns.items()})
    assert sorted(shuffled.rise_m_km) == sorted(pairs_of(columns).rise_m_km)
    assert shuffled.size == 10 * 15
