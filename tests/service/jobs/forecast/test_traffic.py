"""For the same section, more traffic never gives a smoother forecast, in any model."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import pavecast
from pavecast.columns import Sections
from tests.commands import ROOT

FORMAT_1 = ROOT / "tests/service/format1"
FROZEN = ("ltpp", "repeat-surveys", "single-surveys", "paper", "imported")
MODELS = {name: name for name in ("ltpp", "mndot", "laos", "demo-laos")}
MODELS |= {f"format 1 {name}": FORMAT_1 / name for name in FROZEN}
load = cache(pavecast.load)


def assert_no_smoother(job, columns, slack, **options):
    results = job.run(Sections.of(columns), job.options(years=30, threshold=4, **options))
    assert results.faults.count == 0
    for name in ("predicted_iri_m_km", "predicted_iri_m_km_low", "predicted_iri_m_km_high"):
        assert not (np.diff(results.columns[name], axis=0) < -slack).any(), name
    for name in ("expected_iri_m_km", "probability_past_threshold"):
        assert (np.diff(results.columns[name], axis=0) > -slack).all(), name


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
@settings(max_examples=25)
@given(
    data=st.data(),
    age_years=st.floats(0.1, 30),
    iri_m_km=st.none() | st.floats(0.5, 9),
    lightest=st.floats(1, 1e5),
    growth_percent=st.sampled_from([0, 0, -8, 4]),
)
def test_more_traffic_is_never_smoother(model, data, age_years, iri_m_km, lightest, growth_percent):
    job, size = load(model).job("forecast"), 40
    section = {"surface": data.draw(st.sampled_from(job.surfaces)), "age_years": age_years}
    columns = {name: [value] * size for name, value in (section | {"iri_m_km": iri_m_km}).items()}

    def traffic(loads):
        return (
            {"aadt": loads / 100, "truck_percent": [10] * size}
            if model == "mndot"
            else {"annual_esal": loads}
        )

    # A system with no constraint at all can turn twice between two rungs of the ladder of loads.
    slack = 1e-3 if model in (FORMAT_1 / "paper", FORMAT_1 / "imported") else 1e-9
    loads = lightest * np.geomspace(1, 999, size)
    assert_no_smoother(job, columns | traffic(loads), slack, traffic_growth_percent=growth_percent or None)
    growing = {"traffic_growth_percent": np.linspace(-20, 19, size)}
    assert_no_smoother(job, columns | traffic(np.full(size, lightest)) | growing, slack)


def test_the_laos_equation_does_not_go_flat_under_a_heavy_load():
    loads = np.array([1e5, 2e5, 4e5, 1e6])
    rows = [{"surface": "dbst", "age_years": 5, "annual_esal": x, "iri_m_km": 4.0} for x in loads.tolist()]
    curves = [row["predicted_iri_m_km"] for row in load("laos").forecast(rows, years=20)]
    assert_allclose(curves, np.minimum(4 + np.outer(0.259 + 0.038 * loads / 1e4, np.arange(21)), 30))


def test_a_busy_road_gets_the_rise_of_the_quieter_one_that_its_family_makes_roughest():
    model, loads = load(FORMAT_1 / "single-surveys"), np.geomspace(1e2, 1e7, 200).tolist()

    def family(age_years):
        rows = [{"surface": "dbst", "age_years": age_years, "annual_esal": x} for x in loads]
        return np.array([row["predicted_iri_m_km"] for row in model.iri(rows)])

    as_released = 3 + family(15) - family(5)
    rows = [{"surface": "dbst", "age_years": 5, "annual_esal": x, "iri_m_km": 3.0} for x in loads]
    mended = np.array([row["predicted_iri_m_km"][10] for row in model.forecast(rows)])
    assert as_released[-1] < as_released.max() - 1
    assert_allclose(mended, np.maximum.accumulate(as_released), rtol=0.08)
    sound = slice(as_released.argmax() - 10)
    assert_allclose(mended[sound], as_released[sound], rtol=1e-12)
