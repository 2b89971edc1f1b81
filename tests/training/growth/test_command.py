import io
import json

import polars as pl
import pytest

from tests.commands import pavecast
from tests.histories import history, synthetic_network


def saved(path, **size):
    table = pl.DataFrame(history(**size))
    table.with_columns(pl.col("survey_date").cast(pl.Int32).cast(pl.Date), synthetic=pl.lit("yes")).write_csv(
        path
    )
    return path


def test_the_method_and_a_model_are_tested_on_the_same_pairs(tmp_path):
    file = saved(tmp_path / "history.csv")
    done = pavecast("backtest", file)
    pavecast("backtest", file, "--model", "laos", "--out", tmp_path / "laos.csv")
    fitted, laos = pl.read_csv(io.StringIO(done.stdout)), pl.read_csv(tmp_path / "laos.csv")
    assert fitted["method"][:3].to_list() == ["forecast", "no change", "drift"]
    assert fitted.row(1) == laos.row(1)
    assert fitted["mae_m_km"][0] < laos["mae_m_km"][0]
    assert laos["coverage_percent"].null_count() == laos.height
    assert "synthetic" in done.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ((), "needs 20 pairs"),
        (("--model", "laos"), "two surveys of one id"),
        (("--out", "once.csv"), "would replace"),
    ],
)
def test_a_refusal_says_why(tmp_path, options, cause):
    saved(tmp_path / "once.csv", surveys=1)
    assert cause in pavecast("backtest", "once.csv", *options, status=2, cwd=tmp_path).stderr


def test_every_table_is_shown_and_saved_with_totals_by_group(tmp_path):
    synthetic_network(200).write_csv(tmp_path / "network.csv")
    flags = ("--by", "district", "--since", 2015, "--threshold", "126.72 in/mi", "--json", "scores.json")
    shown = pavecast("backtest", "network.csv", *flags, cwd=tmp_path).stderr
    tables = json.loads((tmp_path / "scores.json").read_text())
    assert all(table["title"] in shown for table in tables.values())
    assert [row["threshold_m_km"] for row in tables["forecast_thresholds"]["rows"]] == [2]
    cells = {(row["group"], row["year"]) for row in tables["forward_groups"]["rows"]}
    assert cells == {(str(district), str(year)) for district in (9, 10, 11) for year in (2015, 2016, 2017)}
    assert sum(row["pairs"] for row in tables["forecast_reliability"]["rows"]) > 1000
