import numpy as np
import pytest

from pavecast.columns import Sections
from pavecast.history.tracking import MOST_SURVEYS_TRACKED, Variation
from pavecast_training.growth.series import Series
from tests.histories import history


def series_of(iri_m_km, years=None, **more):
    dates = {"survey_date": np.array(years, float) * 365.25} if years else {}
    size = len(iri_m_km)
    return Series.of(
        Sections.of({"id": ["a"] * size, "surface": ["ac"] * size, "iri_m_km": iri_m_km} | dates | more)
    )


def readings(series, pairs):
    return sorted(zip(series.wear[pairs.earlier], series.wear[pairs.later], strict=True))


def paired(ages, years=None, **more):
    """The numbers of the rows that are paired, for one section. Each row's IRI is its number, plus one."""
    series = series_of(range(1, len(ages) + 1), years, age_years=ages, **more)
    return [(earlier - 1, later - 1) for earlier, later in readings(series, series.scored_pairs)]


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


def test_of_a_very_long_series_only_the_latest_surveys_are_paired():
    assert len(paired(np.arange(100) * 0.5)) == MOST_SURVEYS_TRACKED * (MOST_SURVEYS_TRACKED - 1) / 2


def test_a_section_stays_in_one_site():
    series = Series.of(Sections.of(history(sections=4) | {"site": list("abcdefgh") * 3}))
    assert len(set(zip(series.section, series.site, strict=True))) == 4


def test_the_order_of_rows_and_exact_repeats_are_irrelevant():
    columns = history(sections=10)
    order = np.random.default_rng(0).permutation(70) % 60
    shuffled = Series.of(
        Sections.of({name: [values[row] for row in order] for name, values in columns.items()})
    )
    assert shuffled.wear.tolist() == Series.of(Sections.of(columns)).wear.tolist()
    assert shuffled.scored_pairs.size == 10 * 15


def test_the_two_directions_of_one_id_are_not_paired():
    series = series_of([1, 2, 1.1, 2.1], [0, 0, 1, 1], direction=[1, -1, 1, -1])
    assert readings(series, series.scored_pairs) == [(1, 1.1), (2, 2.1)]


def test_no_rate_is_learned_across_works_though_the_age_goes_on():
    series = series_of([2.5, 2.6, 1.0, 1.05], [0, 1, 2, 3], age_years=[9, 10, 11, 12])
    assert readings(series, series.pairs_between_works(Variation())) == [(1.0, 1.05), (2.5, 2.6)]


def test_a_bad_reading_ends_a_scored_period_but_no_learned_one():
    series = series_of([2.0, 1.0, 2.1], [0, 1, 2])
    assert readings(series, series.scored_pairs) == [(1.0, 2.1)]
    assert (2.0, 2.1) in readings(series, series.pairs_between_works(Variation()))
