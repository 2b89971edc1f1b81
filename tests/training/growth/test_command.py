import io

import polars as pl
import pytest

from tests.commands import pavecast
from tests.histories import history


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
    assert fitted["method"][:3].to_list() == ["forecast", "no change", "constant drift"]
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
