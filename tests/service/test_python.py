import subprocess
import sys

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import pavecast
from pavecast.tables.python_values import as_objects

LAOS = pavecast.load("laos")
ROWS = [
    {"id": "007", "Surface": " AC ", "Age (years)": 5.5, "cumulative_esal": 250_000, "iri_m_km": 2.0},
    {"id": "bad", "Surface": None, "Age (years)": None, "cumulative_esal": 1, "iri_m_km": None},
    {"id": "1E5", "Surface": "dbst", "Age (years)": 3.0, "cumulative_esal": 120_000, "iri_m_km": 4.0},
]
KINDS = {
    "records": (list, list),
    "polars": (pl.DataFrame, pl.DataFrame.to_dicts),
    "arrow": (pa.Table.from_pylist, pa.Table.to_pylist),
    "batch": (pa.RecordBatch.from_pylist, pa.RecordBatch.to_pylist),
    "pandas": (pd.DataFrame, lambda table: pl.from_pandas(table).to_dicts()),
    "pandas-objects": (
        lambda rows: pd.DataFrame(rows, dtype=object),
        lambda table: pl.from_pandas(table).to_dicts(),
    ),
    "pandas-nullable": (
        lambda rows: pd.DataFrame(rows).convert_dtypes(),
        lambda t: pl.from_pandas(t).to_dicts(),
    ),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("job", ["iri", "forecast"])
def test_each_kind_of_table_comes_back_as_that_kind_with_each_rows_own_result(kind, job):
    build, rows_of = KINDS[kind]
    table = build(ROWS)
    scored = getattr(LAOS, job)(table)
    assert type(scored) is type(table)
    assert rows_of(scored) == [getattr(LAOS, job)([row])[0] for row in ROWS]
    assert [row["error"] is None for row in rows_of(scored)] == [True, False, True]
    assert rows_of(table) == ROWS


def test_the_result_is_the_published_equation():
    assert LAOS.iri(ROWS)[2]["predicted_iri_m_km"] == pytest.approx(0.259 * 3 + 0.038 * 12 + 3.006)


@pytest.mark.parametrize("kind", KINDS)
def test_lanes_gives_a_row_for_each_predicted_lane(kind):
    model = pavecast.load("nh148n")
    build, rows_of = KINDS[kind]
    section = model.job("lanes").example
    scored = rows_of(model.lanes(build([section | {"id": "a"}, section | {"id": "b"}]), limit_iri_m_km=2.7))
    assert [(row["id"], row["predicted_lane"]) for row in scored] == [
        (name, lane) for name in "ab" for lane in (1, 2, 3)
    ]


def test_a_wide_table_is_scored_from_the_surveyed_lane():
    model = pavecast.load("nh148n")
    section = {name: model.job("lanes").example[name] for name in model.job("lanes").indices}
    wide = {f"Lane {lane} {name}": [value * lane / 4] for lane in (1, 4) for name, value in section.items()}
    expected = [row["predicted_rut_mm"] for row in model.lanes([section])]
    assert model.lanes(pd.DataFrame(wide))["predicted_rut_mm"].tolist() == expected


def test_pandas_keeps_its_index_its_types_and_an_earlier_result():
    table = pd.DataFrame(ROWS, index=[9, 9, 2]).astype({"Surface": "category"})
    table[0] = [object(), 1, "a"]
    scored = LAOS.iri(LAOS.iri(table))
    pd.testing.assert_frame_equal(scored[table.columns], table)
    assert scored["predicted_iri_m_km"].equals(scored["predicted_iri_m_km_earlier"])


def test_options_of_the_job_and_of_the_table_go_together():
    table = [{"surface": "ac", "age_years": 5, "Load": 25, "IRI": 2.0}]
    (row,) = LAOS.forecast(table, years=2, iri_unit="in_mi", column={"Load": "cesal_1e4"})
    assert (len(row["predicted_iri_in_mi"]), row["predicted_iri_in_mi"][0]) == (3, pytest.approx(126.72))


def test_the_network_summary_weighs_by_length():
    table = pd.DataFrame([ROWS[0] | {"length_km": 1.0}, ROWS[2] | {"length_km": 3.0}])
    summary = LAOS.network_summary(table, years=2)
    assert (summary["year"].tolist(), summary["mean_iri_m_km"][0]) == ([0, 1, 2], 3.5)


@pytest.mark.parametrize(
    ("table", "options", "reason"),
    [
        (ROWS, {"on_error": "raise"}, "row 1, surface: is missing"),
        (ROWS, {"on_error": "skip"}, "on_error"),
        (ROWS, {"yeers": 3}, "'yeers' is no option"),
        ([{"surface": "ac"}], {}, "no column for age_years"),
        ("sections.csv", {}, "not a str"),
    ],
)
def test_misuse_is_an_input_error(table, options, reason):
    with pytest.raises(pavecast.InputError, match=reason):
        LAOS.iri(table, **options)


def test_text_taken_as_missing_is_logged(caplog):
    (row,) = LAOS.forecast([ROWS[0] | {"iri_m_km": "Under Maintenance"}])
    assert "no_measurement" in row["flags"]
    assert "'Under Maintenance' in row 0" in caplog.text


def test_loading_a_model_imports_no_table_library():
    code = "import sys, pavecast; pavecast.load('laos').job('iri'); print('polars' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


@pytest.mark.parametrize("size", [0, 3, 300])
def test_pandas_and_dicts_hold_the_lists_that_polars_does(size):
    pandas = pytest.importorskip("pandas")
    rows = {"surface": ["ac", "x", "ac"], "age_years": [3, 3, 70], "iri_m_km": [2.0, 2.0, 1.1]}
    table, forecast = pl.DataFrame(rows)[[0, 1, 2] * 100].head(size), pavecast.load("ltpp").forecast
    expected, in_pandas = forecast(table), forecast(pandas.DataFrame(table.to_dict(as_series=False)))
    for name in ("predicted_iri_m_km", "condition", "flags"):
        assert in_pandas[name].tolist() == expected[name].to_list()
    assert not size or forecast(table.to_dicts()) == expected.to_dicts()


def test_lists_of_uneven_length_are_not_taken_for_years():
    lists = [[1.0], [2.0, 3.0, 4.0]] * 100
    assert as_objects(pl.Series("readings", lists)) == lists


def test_a_long_pandas_table_holds_the_same_values_in_arrays_and_survives_parquet(monkeypatch, tmp_path):
    pandas = pytest.importorskip("pandas")
    table = pandas.DataFrame({"surface": ["ac", "x", "ac"], "age_years": [3, 3, 70], "iri_m_km": 2.0})
    short = pavecast.load("ltpp").forecast(table)
    monkeypatch.setattr("pavecast.tables.python_values._MOST_ROWS_OF_LISTS", 2)
    long = pavecast.load("ltpp").forecast(table)
    assert isinstance(short["predicted_iri_m_km"][0], list)
    assert long["predicted_iri_m_km"].str[5].tolist()[::2] == short["predicted_iri_m_km"].str[5].tolist()[::2]
    for name in ("condition", "flags"):
        assert list(map(list, long[name])) == short[name].tolist()
    long.to_parquet(tmp_path / "long.parquet")
    assert pandas.read_parquet(tmp_path / "long.parquet")["condition"][0].tolist() == short["condition"][0]
