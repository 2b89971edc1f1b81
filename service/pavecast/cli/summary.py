"""Shows a network summary on standard error. The file that --summary writes has every column."""

import sys

import polars as pl

from pavecast.cli.text_table import text_table
from pavecast.jobs.contract import Summary, SummaryRow
from pavecast.tables.table import print_notes

_MOST_GROUPS_SHOWN = 30
_STATES = ("treated", "due", "past_threshold", "good", "fair", "poor")


def print_summary(summary: Summary, group_column: str | None) -> None:
    years = summary.rows(whole_network=True)
    print(
        "Network summary, expected values with their 90% range", _table(years, []), sep="\n", file=sys.stderr
    )
    last = [row for row in summary.rows() if row["year"] == years[-1]["year"]] if group_column else []
    if 0 < len(last) <= _MOST_GROUPS_SHOWN:
        print("\nBy group, in the last year", _table(last, list(last[0])[:1]), sep="\n", file=sys.stderr)
    print_notes(summary.notes())


def print_plan(plan: Summary) -> None:
    print("Survey plan", text_table(pl.DataFrame(plan.rows(whole_network=True))), sep="\n", file=sys.stderr)
    print_notes(plan.notes())


def _table(rows: list[SummaryRow], group: list[str]) -> str:
    first = rows[0]
    mean, basis = "mean_" if first["basis"] == "km" else "unweighted_mean_", first["basis"]
    names = [name for name in first if name.startswith(mean) and not name.endswith(("_low", "_high"))]
    states = [f"{state}_{basis}" for state in _STATES]
    states += [name for name in first if name.startswith("past_limit_") and name.endswith(f"_{basis}")]
    names += [name for name in states if any(row.get(name) for row in rows)]
    keys = {name: [row[name] for row in rows] for name in (*group, "year", "calendar_year") if name in first}
    return text_table(pl.DataFrame(keys | {name: [_ranged(row, name) for row in rows] for name in names}))


def _ranged(row: SummaryRow, name: str) -> str | None:
    value = row[name]
    if not isinstance(value, float):
        return None
    decimals = 2 if value < 10 else 1 if value < 100 else 0
    expected, low, high = (f"{row[name + end]:,.{decimals}f}" for end in ("", "_low", "_high"))
    return expected if low == high else f"{expected} ({low} to {high})"
