"""Shows a network summary on standard error. The file that --summary writes has every column."""

import sys
from itertools import groupby
from operator import itemgetter
from typing import Any

import polars as pl

from pavecast.cli.text_table import text_table
from pavecast.jobs.contract import Summary, SummaryRow
from pavecast.tables.options import UnitSystem
from pavecast.tables.sinks.joining import summary_frame
from pavecast.tables.sinks.us_units import in_units
from pavecast.tables.table import print_notes

_MOST_GROUPS_SHOWN = 30
_STATES = ("treated", "due", "past_threshold", "good", "fair", "poor")


def print_summary(summary: Summary, group_column: str | None, units: UnitSystem) -> None:
    years = _in_units(summary.rows(whole_network=True), units)
    print(
        "Network summary, expected values with their 90% range", _table(years, []), sep="\n", file=sys.stderr
    )
    last = [row for row in summary.rows() if row["year"] == years[-1]["year"]] if group_column else []
    if 0 < len(last) <= _MOST_GROUPS_SHOWN:
        print(
            "\nBy group, in the last year",
            _table(_in_units(last, units), list(last[0])[:1]),
            sep="\n",
            file=sys.stderr,
        )
    print_notes(summary.notes())


def print_plan(plan: Summary, units: UnitSystem) -> None:
    totals = in_units(pl.DataFrame(plan.rows(whole_network=True)), units)
    print("Survey plan", text_table(totals), sep="\n", file=sys.stderr)
    print_notes(plan.notes())


def print_scenarios(rows: list[SummaryRow], units: UnitSystem) -> None:
    """The first budget year by year, and then how each scenario ends."""
    rows = _in_units(rows, units)
    scenarios = [list(own) for _, own in groupby(rows, itemgetter("scenario"))]
    mean, backlog = (
        next(name for name in rows[0] if name.startswith(x)) for x in ("mean_", "past_threshold_")
    )

    def shown(keys: dict[str, list[Any]], own: list[SummaryRow]) -> str:
        ranged = {name: [_ranged(row, name) for row in own] for name in (mean, backlog, "backlog_cost")}
        return text_table(pl.DataFrame(keys | ranged))

    years, ends = scenarios[1], [own[-1] for own in scenarios]
    when = "calendar_year" if "calendar_year" in rows[0] else "year"
    yearly = {name: [f"{row[name]:,.0f}" for row in years] for name in ("budget", "spent", "works")}
    spent = [f"{sum(float(row['spent'] or 0) for row in own):,.0f}" for own in scenarios]
    overall: dict[str, list[Any]] = {
        "scenario": [row["scenario"] for row in ends],
        "last_budget": [f"{row['budget']:,.0f}" for row in ends],
    }
    print(
        "Under the programme, expected values with their 90% range",
        shown({when: [row[when] for row in years]} | yearly, years),
        "\nIn the last year",
        shown(overall | {"spent_in_all": spent}, ends),
        sep="\n",
        file=sys.stderr,
    )


def _in_units(rows: list[SummaryRow], units: UnitSystem) -> list[SummaryRow]:
    return in_units(summary_frame(rows), units).to_dicts()


def _table(rows: list[SummaryRow], group: list[str]) -> str:
    first = rows[0]
    mean, basis = "unweighted_mean_" if first["basis"] == "sections" else "mean_", first["basis"]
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
