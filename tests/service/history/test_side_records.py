"""Works and traffic in tables of their own, and surveys in several files."""

import io

import numpy as np
import polars as pl
import pytest

import pavecast
from pavecast.columns import Sections
from pavecast.fields import FIELDS
from pavecast.history.side_records import SIDE_TABLES, SideRecords
from pavecast.tables.table import read_sections
from tests.commands import pavecast as run

LTPP = pavecast.load("ltpp")
SURVEYS = [
    {"id": "a", "survey_date": "2018-01-01", "iri_m_km": 1.9},
    {"id": "a", "survey_date": "2021-01-01", "iri_m_km": 2.2},
]
BUILT = {"id": "a", "works_date": "2010-01-01", "treatment": "new", "surface": "ac"}
TRAFFIC = [{"id": "a", "year": 2012, "annual_esal": 1e5}, {"id": "a", "year": 2019, "annual_esal": 3e5}]
IN_FULL = [
    SURVEYS[0] | {"surface": "ac", "age_years": 2922 / 365.25, "cumulative_esal": 8e5},
    SURVEYS[1] | {"surface": "ac", "age_years": 4018 / 365.25, "cumulative_esal": 15e5},
]


def curve(surveys=SURVEYS, works=(), traffic=TRAFFIC, **options):
    [row] = LTPP.forecast(surveys, works=[BUILT, *works], traffic=traffic, **options)
    return row


def overlay(day, surface="ac"):
    return [BUILT | {"works_date": day, "surface": surface}]


def test_bare_surveys_with_their_tables_equal_full_ones_through_each_interface(service, tmp_path):
    expected = pytest.approx(LTPP.forecast(IN_FULL)[0]["predicted_iri_m_km"], rel=1e-9)
    assert curve(works=overlay("2019-05-05", None))["predicted_iri_m_km"] == expected
    body = {"sections": SURVEYS, "works": [BUILT], "traffic": TRAFFIC}
    [row] = service.client.post("/v1/models/ltpp/forecast", json=body).json()["predictions"]
    assert (row["predicted_iri_m_km"], row["flags"]) == (expected, [])
    for name, rows in body.items():
        pl.DataFrame(rows).write_csv(tmp_path / f"{name}.csv")
    done = run(
        "forecast",
        "sections.csv",
        "--works",
        "works.csv",
        "--traffic",
        "traffic.csv",
        "--model",
        "ltpp",
        cwd=tmp_path,
    )
    assert list(pl.read_csv(io.StringIO(done.stdout)).select(r"^predicted_iri_m_km_y\d+$").row(0)) == expected


def test_what_a_survey_gives_is_kept():
    other = [row | {"surface": "chip_seal", "age_years": row["age_years"] - 3} for row in IN_FULL]
    assert curve(other)["predicted_iri_m_km"] == LTPP.forecast(other)[0]["predicted_iri_m_km"]


def test_aadt_is_taken_from_the_surveys_year():
    mndot, counts = pavecast.load("mndot"), {"aadt": 9000, "truck_percent": 12}
    traffic = [{"id": "a", "year": 2020} | counts, {"id": "a", "year": 2022, "aadt": 500, "truck_percent": 2}]
    surveys = [row | {"surface": "ac"} for row in SURVEYS]
    [joined], [given] = (
        mndot.forecast(surveys, traffic=traffic),
        mndot.forecast([x | counts for x in surveys]),
    )
    assert (joined["predicted_iri_m_km"], joined["flags"]) == (given["predicted_iri_m_km"], [])


def test_a_section_resurfaced_since_its_survey_restarts():
    row = curve(works=overlay("2023-01-01"))
    assert (row["flags"], row["surveys_used"]) == (["resurfaced"], 0)
    assert (
        row["predicted_iri_m_km_low"][0]
        < row["predicted_iri_m_km"][0]
        < 1.1
        < row["predicted_iri_m_km_high"][0]
    )
    later = curve(works=overlay("2023-01-01"), start_year=2027)["predicted_iri_m_km"]
    assert later[:5] == pytest.approx(row["predicted_iri_m_km"][4:9], abs=0.001)
    assert curve(works=overlay("2023-01-01"), treated_iri_m_km=1.4)["predicted_iri_m_km"][0] == 1.4
    assert curve(works=overlay("2023-01-01", "chip_seal"))["predicted_iri_m_km"][0] > 1.1
    assert "must be one of ac, chip_seal" in curve(works=overlay("2023-01-01", "tar"))["error"]


@pytest.mark.parametrize("before", [None, "gravel"])
def test_a_resurfaced_section_needs_no_known_surface_from_before(before):
    surveys = [survey | {"surface": before, "length_km": 1} for survey in SURVEYS]
    tables = {"works": overlay("2023-01-01"), "traffic": TRAFFIC}
    [row] = LTPP.forecast(surveys, **tables)
    assert (row["flags"], row["error"]) == (["resurfaced"], None)
    expected = curve(works=tables["works"])["predicted_iri_m_km"]
    assert row["predicted_iri_m_km"] == pytest.approx(expected, rel=0.02)
    treatments = [{"treatment": "new", "cost_per_km": 1}]
    assert LTPP.plan(surveys, treatments=treatments, budget=1, on_error="raise", **tables).summary
    [unbuilt] = LTPP.forecast(surveys, start_year=2022, **tables)
    assert unbuilt["error"].startswith("surface")


def test_works_and_traffic_of_one_carriageway_leave_the_other_alone(caplog):
    surveys = [survey | {"direction": way} for way in ("NB", "SB") for survey in SURVEYS]
    works = [BUILT | {"direction": "Both"}, *(x | {"direction": "nb"} for x in overlay("2023-01-01"))]
    works += [x | {"direction": "East"} for x in overlay("2024-01-01")]
    light = [year | {"direction": "SB", "annual_esal": 1e3} for year in TRAFFIC]
    north, south = LTPP.forecast(
        surveys, works=works, traffic=[*(x | {"direction": "NB"} for x in TRAFFIC), *light]
    )
    assert "with a direction or lane that no survey has: 1 ('a')" in caplog.text
    assert north["predicted_iri_m_km"] == curve(works=overlay("2023-01-01"))["predicted_iri_m_km"]
    assert (
        south["predicted_iri_m_km"]
        == curve(traffic=light)["predicted_iri_m_km"]
        != curve()["predicted_iri_m_km"]
    )


def test_an_empty_list_is_a_table_with_no_rows():
    assert LTPP.forecast(IN_FULL, works=[], traffic=[]) == LTPP.forecast(IN_FULL)


def test_a_surfacing_date_after_the_survey_restarts_too(service):
    section = SURVEYS[1] | {"surface": "ac", "annual_esal": 1e5, "surfacing_date": "2023-01-01"}
    [row] = LTPP.forecast([section])
    assert (row["flags"], row["predicted_iri_m_km"][0] < 1.1) == (["resurfaced"], True)
    [answer] = service.client.post("/v1/models/ltpp/forecast", json={"sections": [section]}).json()[
        "predictions"
    ]
    assert answer["predicted_iri_m_km"] == row["predicted_iri_m_km"]
    assert "later than the survey date" in LTPP.iri([section])[0]["error"]


def test_works_after_the_start_year_are_planned():
    row = curve(works=overlay("2026-06-01"), start_year=2022)
    assert (row["treatment_years"], row["flags"]) == ("4", [])
    assert row["predicted_iri_m_km"][3] > 2.2 > 1.1 > row["predicted_iri_m_km"][4]


@pytest.mark.parametrize(("day", "flags"), [("2019-01-01", []), ("2018", []), (None, ["works_detected"])])
def test_recorded_works_outrank_detected_ones(day, flags):
    """With only a year for both, the survey of 2018 seems to follow the works, though it came before."""
    surveys = [
        {"id": "a", "survey_date": str(year), "iri_m_km": iri}
        for year, iri in ((2016, 2.4), (2018, 2.5), (2021, 1.0))
    ]
    row = curve(surveys, overlay(day) if day else ())
    assert (row["flags"], row["surveys_used"], row["predicted_iri_m_km"][0]) == (flags, 1, 1.0)


def test_surveys_before_the_first_recorded_works_do_not_count():
    surveys = [row | {"surface": "ac"} for row in SURVEYS]
    assert LTPP.forecast(surveys, works=overlay("2019-06-01"))[0]["surveys_used"] == 1


def test_what_did_not_join_is_counted_and_listed(caplog):
    surveys = [*IN_FULL, IN_FULL[0] | {"id": "b"}, IN_FULL[0] | {"id": "c", "survey_date": None}]
    LTPP.forecast(
        surveys, works=[BUILT, BUILT | {"id": "x"}, BUILT | {"id": "y"}, BUILT | {"works_date": None}]
    )
    for words in (
        "Ids of the works table that no survey has: 2 ('x', 'y')",
        "Sections with no row in the works table: 2 ('b', 'c')",
        "left out (works_date: is missing",
        "no survey_date, which join nothing: 1",
    ):
        assert words in caplog.text


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ({"works": [{"id": "a", "surface": "ac"}]}, "works: .*no column for works_date"),
        ({"works": [{"id": "a", "works_date": "2010-01-01"}]}, "needs a surface"),
        (
            {"traffic": [{"id": "a", "year": 2010}]},
            "needs a column for cumulative_esal or annual_esal or aadt",
        ),
    ],
)
def test_a_table_that_cannot_be_joined_says_why(tables, words):
    with pytest.raises(pavecast.InputError, match=words):
        LTPP.forecast(IN_FULL, **tables)


def test_indices_in_files_of_their_own_equal_one_table(tmp_path):
    (tmp_path / "iri.csv").write_text(
        "id,District,surface,survey_date,age_years,annual_esal,IRI (in/mi),length_km\n"
        "007,North,ac,2019-06-01,9,200000,126.72,2\n008,South,ac,2019-06-01,4,100000,63.36,3\n"
    )
    (tmp_path / "rut.csv").write_text(
        "Section ID;Survey date;Rut (in)\n007;01.06.2021;0,5\n008;13.06.2018;0,1\n009;13.06.2018;about 2\n"
    )
    flags = "--model", "ltpp", "--indices", "iri_m_km,rut_mm", "--by", "District", "--out", "out.parquet"
    done = run("forecast", "rut.csv", "iri.csv", *flags, cwd=tmp_path, status=1)
    rows = pl.read_parquet(tmp_path / "out.parquet").sort("id")
    assert rows.select("id", "District", "source_row").rows() == [
        ("007", "North", "rut.csv, row 2"),
        ("008", "South", "iri.csv, row 3"),
        ("009", None, "rut.csv, row 4"),
    ]
    assert ("about 2" in rows["error_earlier"][2], "1 failed" in done.stderr) == (True, True)
    common = {"id": "007", "surface": "ac", "annual_esal": 2e5}
    one = [
        common | {"survey_date": "2019-06-01", "age_years": 9, "iri_m_km": 2.0},
        common | {"survey_date": "2021-06-01", "rut_mm": 12.7},
    ]
    [expected] = LTPP.forecast(one, indices="iri,rut")
    for name in ("predicted_iri_m_km", "predicted_rut_mm"):
        assert rows[name][0].to_list() == pytest.approx(expected[name])


def test_ltpps_own_tables_give_its_ages_surfaces_and_forecasts(reference_data):
    fields = [FIELDS[name] for name in ("id", "survey_date", "surface", "age_years", "cumulative_esal")]
    full = read_sections(reference_data / "ltpp.csv", fields)
    bare = Sections(full.size, {"survey_date": full.number("survey_date")}, {"id": full.label("id")})
    paths = {name: reference_data / f"ltpp-{name}.csv" for name in SIDE_TABLES}
    SideRecords({name: read_sections(path, SIDE_TABLES[name]) for name, path in paths.items()}).join(bare)
    assert bare.label("surface").tolist() == full.label("surface").tolist()
    assert bare.number("age_years") == pytest.approx(full.number("age_years"), abs=0.003)
    loads = np.abs(bare.number("cumulative_esal") - full.number("cumulative_esal"))
    print(f"Loads within 2 ESALs: {np.mean(loads <= 2):.1%}")

    table = pl.read_csv(reference_data / "ltpp.csv", infer_schema=False)
    sides = {name: pl.read_csv(path, infer_schema=False) for name, path in paths.items()}
    joined, given = LTPP.forecast(table["id", "survey_date", "iri_m_km"], **sides), LTPP.forecast(table)
    same = ~joined["flags"].list.contains("resurfaced")
    ours, theirs = (np.array(x.filter(same)["predicted_iri_m_km"].to_list()) for x in (joined, given))
    print(
        f"{(~same).sum()} of {len(same)} restart; the others differ by at most "
        f"{np.abs(ours - theirs).max():.4f}"
    )
    assert ours == pytest.approx(theirs, rel=0.005)
