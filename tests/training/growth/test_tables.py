"""`train iri` learns from whatever a table has."""

import numpy as np
import polars as pl
import pytest

import pavecast
from tests.commands import pavecast as run
from tests.histories import history, synthetic_network


def trained(table, folder, *flags):
    table.write_csv(folder / "surveys.csv")
    run("train", "iri", "surveys.csv", "--out", "model", *flags, cwd=folder)
    return pavecast.load(folder / "model")


def year_10(model, *rows):
    return [row["predicted_iri_m_km"][10] for row in model.forecast(list(rows), on_error="raise")]


@pytest.mark.parametrize("unused", [(), ("truck_percent",), ("aadt", "truck_percent")])
def test_a_network_with_no_ages_or_loads_gives_a_forecast(tmp_path, unused):
    model = trained(synthetic_network(60).drop(unused), tmp_path)
    assert model.job_names == ("forecast",)
    assert year_10(model, {"iri_m_km": 1.5}) == [pytest.approx(1.5 * np.exp(0.5), rel=0.15)]
    (row,) = model.forecast([{"iri_m_km": 1.5}], years=1)
    assert ("missing_driver" in row["flags"]) == ("aadt" not in unused)
    assert "Unrecorded works were detected" in " ".join(model.card.notes)
    with pytest.raises(pavecast.InputError, match="no column for iri_m_km"):
        model.forecast([{"Ride": 1.5}])


@pytest.mark.parametrize("traffic", [{}, {"aadt": 4000}, {"aadt": 4000, "truck_percent": 10}])
def test_single_surveys_with_ages_need_no_esals(tmp_path, traffic):
    random = np.random.default_rng(0)
    age_years, aadt = random.uniform(0, 15, 60), random.uniform(500, 9000, 60)
    table = pl.DataFrame({"age_years": age_years, "aadt": aadt, "truck_percent": 10, "surface": "ac"})
    table = table.with_columns(iri_m_km=1 + 0.1 * age_years + random.normal(0, 0.02, 60))
    model = trained(table.select("surface", "age_years", "iri_m_km", *traffic), tmp_path)
    section = {"surface": "ac", "age_years": 2} | traffic
    assert model.iri([section])[0]["predicted_iri_m_km"] == pytest.approx(1.2, abs=0.03)
    assert year_10(model, section | {"iri_m_km": 3}) == [pytest.approx(4, abs=0.1)]
    assert model.iri([model.job("iri").example])[0]["error"] is None


def test_further_inputs_drive_the_forecast(tmp_path):
    """Weak pavements grow by 0.25 m/km a year, and strong ones by 0.03."""
    table = pl.DataFrame(history(sections=40, surveys=4)).with_columns(
        pl.col("survey_date").cast(pl.Int32).cast(pl.Date), structural_number=np.tile([2, 6], 20).repeat(4)
    )
    rate = np.where(table["structural_number"] == 2, 0.25, 0.03)
    noise = np.random.default_rng(0).normal(0, 0.03, table.height)
    model = trained(
        table.with_columns(iri_m_km=1.6 + rate * table["age_years"] + noise),
        tmp_path,
        "--inputs",
        "structural_number",
    )
    section = {"age_years": 2, "annual_esal": 1e5, "iri_m_km": 1.9}
    weak, strong, unknown = year_10(model, *(section | {"structural_number": x} for x in (2, 6, None)))
    assert (weak, strong) == pytest.approx((4.4, 2.2), abs=0.2)
    (row,) = model.forecast([section])
    assert row["predicted_iri_m_km_low"][10] < strong < unknown < weak < row["predicted_iri_m_km_high"][10]


def test_the_papers_method_says_what_it_needs(tmp_path):
    synthetic_network(20).write_csv(tmp_path / "in.csv")
    assert (
        "without --paper"
        in run("train", "iri", "in.csv", "--out=m", "--paper", cwd=tmp_path, status=2).stderr
    )
