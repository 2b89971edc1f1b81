"""The forward test's scores: its errors, and whether the totals that were surveyed fell in their ranges."""

from collections.abc import Sequence

import numpy as np

from pavecast.bundles.card import ScoreRow, ScoreTable
from pavecast.columns import Labels
from pavecast.jobs.contract import GROUP
from pavecast.jobs.forecast.distribution import Z_90
from pavecast.jobs.forecast.outlook import expected_if_untreated
from pavecast.network.totals import Total, Weights
from pavecast_training.growth.backtest import FORWARD_YEARS, Backtest, Forecasts
from pavecast_training.growth.scores import by_surface, compared


def forward_tables(
    tests: Sequence[Backtest], threshold: float, by: str | None = None
) -> dict[str, ScoreTable]:
    """With `by`, the series hold that column as `GROUP`. Otherwise the sites are the groups."""
    if not (tests := [test for test in tests if test.forward]):
        return {}
    cutoff_year = tests[0].cutoff_year
    groups = totals(tests, threshold, GROUP if by else "site")
    tables = {
        "forward": ScoreTable(
            title="Forward test",
            protocol=f"From each section's last survey up to {cutoff_year}, to its surveys of the next "
            f"{FORWARD_YEARS} years. The drift, and any fitting, saw nothing after {cutoff_year}.",
            rows=[
                row
                for surface, own in by_surface(tests, forward=True).items()
                for row in compared(surface, "all", own)
            ],
        ),
        "forward_totals": ScoreTable(
            title="Forward test of the network's totals",
            protocol="Over the sections that were surveyed in each year with no works since, by length if "
            "all have one. Low and high end the 90% range.",
            rows=[
                {name: value for name, value in row.items() if name != "group"}
                for row in totals(tests, threshold)
            ],
        ),
        "forward_ranges": ScoreTable(
            title=f"Forward test of the ranges, by {by or 'site'}",
            protocol="The same totals for each group and year, and the share that fell in their 90% range. "
            "One year's survey error moves all of that year's together.",
            rows=[
                {
                    "total": name,
                    "totals": len(inside),
                    "in_range_percent": round(100 * float(np.mean(inside)), 1),
                }
                for name in dict.fromkeys(row["total"] for row in groups)
                if (inside := [bool(row["in_range"]) for row in groups if row["total"] == name])
            ],
        ),
    }
    if by:
        tables["forward_groups"] = ScoreTable(
            title=f"Forward test of the totals, by {by}", protocol="", rows=groups
        )
    return tables


def totals(tests: Sequence[Backtest], threshold: float, label: str | None = None) -> list[ScoreRow]:
    """For each year and each value of `label`: the mean, and how much is past the threshold."""
    parts = [(test, test.forward) for test in tests if test.forward]
    forecasts = Forecasts.joined([own for _, own in parts])
    year = np.concatenate([test.series.year[own.later] for test, own in parts])
    section = np.concatenate([test.series.section[own.later] for test, own in parts])
    length_km = np.concatenate([test.series.surveys.number("length_km")[own.earlier] for test, own in parts])
    design_effect = np.concatenate([np.full(own.size, test.design_effect) for test, own in parts])
    labels = Labels(np.zeros(year.size, np.intp), [""])
    if label == "site":
        labels = Labels(forecasts.site, [str(code) for code in range(forecasts.site.max() + 1)])
    elif label:
        codes = np.concatenate([test.series.surveys.label(label).codes[own.earlier] for test, own in parts])
        labels = Labels(codes, tests[0].series.surveys.label(label).names)

    # A section that was surveyed twice in a year counts once.
    once = np.isin(np.arange(year.size), np.unique([section, year], axis=1, return_index=True)[1])
    forecasts, by_length = forecasts.where(once), bool((length_km > 0).all())
    cells, cell = np.unique([labels.codes[once], year[once]], axis=1, return_inverse=True)
    weights = Weights(cell, cells.shape[1], length_km[once][None] if by_length else np.ones((1, cell.size)))
    counts, whole = np.bincount(cell).astype(np.float64), weights.summed(np.ones((cell.size, 1)))[:, 0, 0]
    index, limit_wear = forecasts.index, forecasts.index.wear(threshold)
    usual, rougher = (expected_if_untreated(forecasts.curve, [limit_wear], sds, index) for sds in (0.0, Z_90))
    mean, past = Total(), Total()
    mean.add(weights, usual.wear, rougher.wear, usual.variance)
    past.add_share(weights, usual.past[0], rougher.past[0])

    rows: list[ScoreRow] = []
    later, drift = forecasts.later_wear[:, None], forecasts.drift_wear[:, None]
    past_name = f"{'km' if by_length else 'sections'} past {threshold:g} {index.unit}"
    for name, total, divisor, compared_with in (
        (f"mean {index.title}, {index.unit}", mean, whole, [later, drift]),
        (past_name, past, 1.0, [(x >= limit_wear).astype(np.float64) for x in (later, drift)]),
    ):
        ranged = total.ranged(counts, np.bincount(cell, design_effect[once]) / counts)
        columns = np.array([*ranged, *map(weights.summed, compared_with)])[:, :, 0, 0] / divisor
        if total is mean:
            columns = index.unbounded(columns)[[0, 1, 2, 3, 4] if index.step > 0 else [0, 2, 1, 3, 4]]
        for at, (expected, low, high, seen, by_drift) in enumerate(columns.T.round(3).tolist()):
            code, own_year = cells[:, at].astype(int).tolist()
            rows.append(
                {"total": name, "group": labels.names[code] if code >= 0 else None, "year": str(own_year)}
                | {"sections": int(counts[at]), "seen": seen, "expected": expected, "low": low, "high": high}
                | {"in_range": low <= seen <= high, "by_drift": by_drift}
            )
    return rows
