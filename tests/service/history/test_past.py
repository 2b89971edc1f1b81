"""What a section's own surveys tell the forecast."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import pavecast
from pavecast.history.tracking import Variation, track

STEADY = [1.50, 1.58, 1.67, 1.76, 1.85, 1.95]


@pytest.fixture(scope="module", params=["mndot", "ltpp"])
def answer(request):
    """The forecast of one section that was surveyed each year up to 2024. Other columns are lists too."""
    model = pavecast.load(request.param)

    def of(readings, **columns):
        usual = {"id": "A", "surface": "ac", "aadt": 5000, "truck_percent": 10, "esal_per_truck": 1}
        rows = [
            usual
            | {"survey_date": f"{2025 - len(readings) + at}-06-01", "iri_m_km": iri}
            | {name: values[at] for name, values in columns.items()}
            for at, iri in enumerate(readings)
        ]
        (row,) = model.forecast(rows, years=5, on_error="raise")
        return row | {
            "iri": np.array(row["predicted_iri_m_km"]),
            "flags": set(row["flags"]) - {"missing_driver"},
        }

    return of


def rise(row):
    return np.log(row["iri"][5] / row["iri"][0])


def test_a_sections_trend_counts_by_how_much_its_past_shows(answer):
    fast, flat = 2 / 1.12 ** np.arange(6)[::-1], np.full(6, 2.0)
    ranked = [answer(flat), answer(flat[-2:]), answer([2.0]), answer(fast[-2:]), answer(fast)]
    assert sorted(ranked, key=rise) == ranked
    assert 0 < rise(ranked[0]) < rise(ranked[-1]) < 5 * np.log(1.12)
    assert [row["surveys_used"] for row in ranked] == [6, 2, 1, 2, 6]


def test_the_level_lies_between_a_noisy_reading_and_what_its_past_expected(answer):
    row = answer([*STEADY, 2.2])
    assert 2.0 < row["iri"][0] < 2.2
    assert row["predicted_iri_m_km_high"][0] == pytest.approx(2.2)


def test_unrecorded_works_are_reported_and_start_a_new_road(answer):
    row = answer([2.6, 2.8, 3.0, 0.9])
    assert (row["flags"], row["detected_works_year"], row["surveys_used"]) == ({"works_detected"}, 2024, 1)
    assert_allclose(row["iri"], answer([0.9], age_years=[0.5])["iri"], rtol=1e-3)
    assert answer([2.6, 2.8, 0.9, 0.95, 1.0])["detected_works_year"] == 2022


def test_works_are_detected_though_the_recorded_age_goes_on(answer):
    row = answer([2.8, 3.0, 0.9], age_years=[20, 21, 22])
    assert_allclose(row["iri"], answer([0.9], age_years=[0.5])["iri"], rtol=1e-3)


@pytest.mark.parametrize(
    "record",
    [{"age_years": [20, 21, 0.5]}, {"surface": ["gravel", None, "Asphalt"], "age_years": [None, None, 0.5]}],
)
def test_recorded_works_end_a_history_even_with_no_fall(answer, record):
    row = answer([1.0, 1.4, 1.5], **record)
    assert (row["flags"], row["surveys_used"], row["detected_works_year"]) == (set(), 1, None)
    assert_allclose(row["iri"], answer([1.5], age_years=[0.5])["iri"])


@pytest.mark.parametrize("factor", [0.4, 0.7, 1.5, 3])
@pytest.mark.parametrize("place", [1, 2, 3, 4])
def test_one_bad_reading_is_neither_works_nor_a_trend(answer, place, factor):
    spoiled = answer([iri * factor if at == place else iri for at, iri in enumerate(STEADY)])
    assert (spoiled["flags"], spoiled["detected_works_year"]) == ({"odd_survey"}, None)
    assert_allclose(spoiled["iri"], answer(STEADY)["iri"], rtol=0.02)


def test_a_latest_jump_is_no_trend_and_is_believed_once_confirmed(answer):
    jumped, confirmed = answer([*STEADY, 5.5]), answer([*STEADY, 5.5, 5.7])
    assert jumped["flags"] == {"odd_survey"}
    assert jumped["iri"][0] < 3 < 5.49 < jumped["predicted_iri_m_km_high"][0]
    assert rise(jumped) < 1.2 * rise(answer(STEADY))
    assert confirmed["iri"][0] == pytest.approx(5.7, rel=0.03)


def test_a_latest_row_with_no_reading_is_aged_from_the_one_before(answer):
    row = answer([*STEADY, None])
    assert row["flags"] == set()
    assert_allclose(row["iri"][:5], answer(STEADY)["iri"][1:], rtol=2e-3)


def test_a_new_surface_that_was_not_measured_owes_nothing_to_the_old(answer):
    row = answer([4.0, 4.2, None], age_years=[20, 21, 0.5])
    assert "no_measurement" in row["flags"]
    assert row["iri"][0] < 1.5


@given(st.lists(st.tuples(st.floats(0, 20), st.floats(0.1, 30)), min_size=2, max_size=12))
def test_what_is_known_at_a_survey_is_finite_and_ignores_later_ones(surveys):
    years, iri = np.cumsum([gap for gap, _ in surveys]), np.array([iri for _, iri in surveys])
    starts, variation = np.arange(iri.size) == 0, Variation().as_array()[:, None]
    whole, earlier = track(starts, years, iri, variation), track(starts[:-1], years[:-1], iri[:-1], variation)
    assert np.isfinite(whole).all()
    assert_allclose(np.array(whole)[:, :-1], earlier)
