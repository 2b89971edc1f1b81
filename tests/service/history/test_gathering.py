"""Which rows are one section, through every interface."""

import io
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import pavecast
from tests.commands import pavecast as run
from tests.histories import synthetic_network

HISTORY = """id,surface,survey_date,age_years,annual_esal,iri_m_km,length_km
A,ac,2019-06-01,14,200000,3.2,10
A,ac,2025-06-01,2,200000,1.0,10
A,ac,2021-06-01,16,200000,3.8,10
"""
YEAR_10 = ("predicted_iri_m_km", "predicted_iri_m_km_high", "expected_iri_m_km", "probability_past_threshold")


@pytest.fixture(scope="module")
def model():
    return pavecast.load("mndot")


def rows(*changes):
    usual = {"id": "A", "surface": "ac", "survey_date": "2024-06-01", "iri_m_km": 2.0, "length_km": 10.0}
    return [usual | change for change in changes]


def test_three_surveys_are_one_good_road(tmp_path):
    (tmp_path / "in.csv").write_text(HISTORY)
    flags = ("--model", "ltpp", "--start-year", 2026, "--threshold", 3.5, "--summary", "summary.csv")
    done = run("forecast", "in.csv", *flags, cwd=tmp_path)
    (row,) = pl.read_csv(io.StringIO(done.stdout)).to_dicts()
    assert (row["survey_date"], row["condition_y0"]) == ("2025-06-01", "good")
    first = pl.read_csv(tmp_path / "summary.csv").row(0, named=True)
    assert (first["sections"], first["length_km"]) == (1, 10)
    assert (first["good_km"], first["poor_km"]) == pytest.approx((10, 0), abs=0.05)
    assert "2 more rows are history" in done.stderr


@pytest.mark.parametrize(
    ("places", "sections"),
    [
        ([{"direction": 1}, {"direction": -1}], 2),
        ([{"direction": "NB"}, {"direction": "SB"}], 2),
        ([{"direction": "NB"}, {"direction": "nb "}], 1),
        ([{"direction": "1"}, {"direction": "increasing"}], 1),
        ([{"direction": None}, {"direction": 1}], 1),
        ([{"lane": "L1"}, {"lane": "R1"}], 2),
        ([{"lane": "Slow"}, {"lane": "Fast"}], 2),
        ([{"id": " A"}, {}], 1),
        ([{"id": "a"}, {}], 2),
        ([{"id": None}, {"id": None}], 2),
    ],
)
def test_id_direction_and_lane_tell_sections_apart(model, places, sections):
    table = rows(places[0] | {"survey_date": "2022-06-01"}, places[1])
    assert [row["surveys_used"] for row in model.forecast(table)] == ([1, 1] if sections == 2 else [2])
    assert model.network_summary(table)[0]["length_km"] == 10 * sections


@pytest.mark.parametrize(
    ("table", "length_km", "flagged"),
    [
        (rows({}, {}, {}), 10, 3),
        (rows({}, {"iri_m_km": 3.0, "length_km": 4.0}), 4, 2),
        (rows({"survey_date": None}, {"survey_date": None, "iri_m_km": 1.0}), 10, 2),
        (rows({}, {"survey_date": None, "length_km": 4.0}), 10, 2),
        (rows({"direction": 1}, {"direction": -1}, {}), 20, 1),
    ],
)
def test_rows_that_cannot_be_told_apart_are_each_answered_but_count_once(
    model, caplog, table, length_km, flagged
):
    answers, first = model.forecast(table), model.network_summary(table)[0]
    assert [row["predicted_iri_m_km"][0] for row in answers] == [row["iri_m_km"] for row in table]
    assert sum("repeated_id" in row["flags"] for row in answers) == flagged
    assert (first["length_km"], first["sections"] + first["repeated_rows"]) == (length_km, len(table))
    assert "with their id: 'A'." in caplog.text


def test_several_runs_of_the_latest_visit_share_the_history(model):
    earlier = {"survey_date": "2020-06-01", "iri_m_km": 1.3}
    one, other = model.forecast(rows(earlier, {"iri_m_km": 2.0}, {"iri_m_km": 2.06}))
    assert (one["predicted_iri_m_km"], one["surveys_used"]) == (other["predicted_iri_m_km"], 3)
    apart = model.forecast(rows(earlier, {"iri_m_km": 2.0}, {"iri_m_km": 3.5}))
    assert [row["predicted_iri_m_km"][0] for row in apart] == [2.0, 3.5]


def test_a_length_need_not_be_repeated_on_later_surveys(model):
    lengths = {"2020": 9.0, "2022": 7.0, "2024": None}
    table = rows(*({"survey_date": f"{year}-06-01", "length_km": km} for year, km in lengths.items()))
    assert model.network_summary(table)[0]["length_km"] == 7


def test_a_table_pasted_twice_has_the_same_forecasts_and_totals(model):
    table = synthetic_network(30)
    once, twice = model.forecast(table), model.forecast(pl.concat([table, table]))
    assert_frame_equal(twice.drop("flags"), pl.concat([once, once]).drop("flags"))
    once, twice = model.network_summary(table), model.network_summary(pl.concat([table, table]))
    assert_frame_equal(twice, once.with_columns(repeated_rows=pl.lit(30, pl.Int64)))


def test_a_bad_earlier_survey_keeps_its_place_and_a_bad_latest_one_fails_the_section(model):
    table = rows({"survey_date": "2020-06-01", "iri_m_km": 1.7}, {"survey_date": "2022-06-01"}, {})
    for place, answered in ((1, 1), (2, 0)):
        spoiled = [row | {"iri_m_km": 45.0} if at == place else row for at, row in enumerate(table)]
        answers, first = model.forecast(spoiled), model.network_summary(spoiled)[0]
        assert answers[0]["error"].startswith("iri_m_km: must be")
        assert [row["surveys_used"] for row in answers[1:]] == [2] * answered
        assert (first["sections"], first["failed_sections"]) == (answered, 1 - answered)
        with pytest.raises(pavecast.InputError, match=f"^row {place}, iri_m_km"):
            model.forecast(spoiled, on_error="raise")


survey = st.fixed_dictionaries(
    {
        "id": st.sampled_from("ABC"),
        "direction": st.sampled_from([None, 1, 1, -1]),
        "surface": st.sampled_from(["ac", "ac", "concrete", None]),
        "survey_date": st.sampled_from([None, *(f"{year}-07-01" for year in range(2015, 2025))]),
        "age_years": st.none() | st.integers(0, 12),
        "iri_m_km": st.sampled_from([None, 0.8, 1.5, 1.6, 2.9, 6.0]),
    }
)


@given(st.lists(survey, min_size=1, max_size=12), st.randoms())
def test_neither_the_order_of_rows_nor_other_sections_matter(model, table, random):
    def answers(table):
        rounded = json.loads(json.dumps(model.forecast(table)), parse_float=lambda x: round(float(x), 9))
        return sorted(json.dumps(row) for row in rounded)

    apart = [
        answer for name in "ABC" if (own := [x for x in table if x["id"] == name]) for answer in answers(own)
    ]
    assert answers(random.sample(table, len(table))) == answers(table) == sorted(apart)


def test_pandas_keeps_the_index_of_the_latest_rows(model):
    table = pl.read_csv(io.StringIO(HISTORY)).to_pandas().set_axis(["x", "y", "z"])
    assert model.forecast(table).index.tolist() == ["y"]


def assert_interfaces_agree(file, service, folder):
    options = {"threshold": 2.683, "by": "district"}
    flags = [f"--{name}={value}" for name, value in options.items()]
    run(
        "forecast",
        file,
        "--model=mndot",
        *flags,
        "--out=out.parquet",
        "--summary=summary.parquet",
        cwd=folder,
    )
    command, totals = (pl.read_parquet(folder / f"{name}.parquet") for name in ("out", "summary"))
    table, model = pl.read_csv(file), pavecast.load("mndot")
    dated = table.drop(
        "site", "road", "chainage_km", "surface_rating", "synthetic", strict=False
    ).with_columns(pl.col("id").cast(pl.String), survey_date=pl.format("{}-07-01", "survey_date"))
    path, wanted = "/v1/models/mndot/forecast", options | {"summary": True, "layout": "columns"}
    headers = {"content-type": "text/csv", "accept": "application/json"}
    replies = [
        service.client.post(path, params=wanted, content=file.read_bytes(), headers=headers).json(),
        service.client.post(path, json={"sections": dated.to_dict(as_series=False)} | wanted).json(),
    ]
    assert command.height == table["id"].n_unique()
    for rows, summary in (
        (model.forecast(table, **options), model.network_summary(table, **options)),
        *((pl.DataFrame(reply["predictions"]), pl.DataFrame(reply["summary"])) for reply in replies),
    ):
        assert rows["id"].cast(pl.String).to_list() == command["id"].to_list()
        assert rows["flags"].to_list() == command["flags"].to_list()
        for name in YEAR_10:
            np.testing.assert_allclose(rows[name].to_list(), command[name].to_list(), rtol=1e-11, atol=1e-15)
        assert_frame_equal(summary, totals, rel_tol=1e-9, abs_tol=2e-6)
    return totals


def test_a_shuffled_file_of_many_chunks_gets_the_same_numbers_everywhere(service, tmp_path):
    synthetic_network(12_000).write_csv(tmp_path / "network.csv")
    assert (tmp_path / "network.csv").stat().st_size > 2 * 2**21
    totals = assert_interfaces_agree(tmp_path / "network.csv", service, tmp_path)
    assert totals["district"].unique(maintain_order=True).to_list() == ["9", "10", "11"]


def test_minnesota_gets_the_same_numbers_everywhere(service, reference_data, tmp_path):
    totals = assert_interfaces_agree(reference_data / "mndot.csv", service, tmp_path).filter(year=0)
    assert (totals["sections"].sum(), totals["failed_sections"].sum()) == (12_071, 0)


def test_requests_that_share_a_call_do_not_share_a_history(service):
    def surveys_used(year):
        sections = rows(*({"survey_date": f"{year - back}-06-01"} for back in range(1 + year % 2)))
        reply = service.client.post("/v1/models/mndot/forecast", json={"sections": sections})
        return [row["surveys_used"] for row in reply.json()["predictions"]]

    with ThreadPoolExecutor(16) as clients:
        assert list(clients.map(surveys_used, range(1950, 2030))) == [[1], [2]] * 40


def test_tensors_and_rules_take_a_history(service):
    table = pl.read_csv(io.StringIO(HISTORY))
    kinds = {cells.name: "BYTES" if cells.dtype == pl.String else "FP64" for cells in table}
    inputs = [
        {"name": x, "shape": [3], "datatype": kind, "data": table[x].to_list()} for x, kind in kinds.items()
    ]
    reply = service.client.post(
        "/v2/models/ltpp/infer", json={"inputs": inputs, "parameters": {"job": "forecast"}}
    )
    outputs = {tensor["name"]: tensor["data"] for tensor in reply.json()["outputs"]}
    reply = service.client.post("/v1/models/ltpp/rules?job=forecast", json={"sections": table.to_dicts()})
    (explained,) = reply.json()["explanations"]
    assert outputs["id"] == ["A"]
    assert outputs["predicted_iri_m_km"][1] == pytest.approx(1.0 + explained["iri_growth_m_km_a_year"])
    blended = sum(rule["strength"] * np.log(rule["output"]) for rule in explained["rules"])
    assert np.exp(blended) == pytest.approx(explained["iri_growth_m_km_a_year"])
