"""A back-test's scores for single sections: errors, bands, and the chance of passing a threshold."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from pavecast.bundles.card import ScoreRow, ScoreTable
from pavecast.columns import Floats
from pavecast.jobs.forecast.distribution import mean_wear, probability_from
from pavecast.wear import INDICES
from pavecast_training.growth.backtest import Backtest, Forecasts, is_within
from pavecast_training.growth.series import SHORTEST_HORIZON_YEARS

FORECAST, NO_CHANGE, DRIFT = "forecast", "no change", "drift"
ALL_SURFACES = "all surfaces"
_HORIZON_ENDS_YEARS = (0, 1, 3, 5, 7, 10, 15, np.inf)
_HISTORIES = {"1": (1, 1), "2 to 3": (2, 3), "4 to 6": (4, 6), "7 or more": (7, np.inf)}
_HEADERS = {
    "horizon_years": "Years ahead",
    "rmse": "RMSE",
    "mae": "MAE",
    "no_change_mae": "No change MAE",
    "drift_mae": "Drift MAE",
    "coverage_percent": "In band, %",
}
_UNIT_SUFFIX = re.compile(f"_({'|'.join(sorted({index.unit_suffix for index in INDICES.values()}))})$")


def by_surface(tests: Sequence[Backtest], forward: bool = False) -> dict[str, Forecasts]:
    """With all the surfaces together last, if there are several."""
    found = {test.surface: own for test in tests if (own := test.forward if forward else test.across_sites)}
    return found | ({ALL_SURFACES: Forecasts.joined(list(found.values()))} if len(found) > 1 else {})


def headlines(forecasts: Forecasts) -> dict[str, Forecasts]:
    """The usual planning horizons, or all the pairs if most lie outside them. The first is the main one."""
    if is_within(forecasts.horizon_years, 1, 10).mean() < 0.5:
        return {"all": forecasts}
    long, short = forecasts.within(1, 10), forecasts.within(1, 5)
    return {"1 to 10": long} | ({"1 to 5": short} if 0 < short.size < long.size else {})


def by_horizon(forecasts: Forecasts) -> Iterator[tuple[str, Forecasts]]:
    for start, end in pairwise(_HORIZON_ENDS_YEARS):
        if (own := forecasts.within(start + 1e-9, end)).size:
            yield f"over {start}" if end == np.inf else f"{start or SHORTEST_HORIZON_YEARS} to {end}", own


def methods(forecasts: Forecasts) -> dict[str, Floats]:
    return {FORECAST: forecasts.median_wear, NO_CHANGE: forecasts.earlier_wear, DRIFT: forecasts.drift_wear}


def errors(forecasts: Forecasts, method: str = FORECAST) -> dict[str, float]:
    index = forecasts.index
    error = index.value(methods(forecasts)[method]) - index.value(forecasts.later_wear)
    scores = {"rmse": np.sqrt(np.mean(error**2)), "mae": np.abs(error).mean(), "bias": error.mean()}
    return {f"{name}_{index.unit_suffix}": round(float(score), 4) for name, score in scores.items()}


def mae(forecasts: Forecasts, method: str = FORECAST) -> float:
    return errors(forecasts, method)[f"mae_{forecasts.index.unit_suffix}"]


def bias_of_mean(forecasts: Forecasts) -> dict[str, float]:
    index = forecasts.index
    bias = (mean_wear(forecasts.curve, index)[:, 0] - forecasts.later_wear).mean() * index.step
    return {f"bias_of_mean_{index.unit_suffix}": round(float(bias), 4)}


def coverage_percent(forecasts: Forecasts) -> float | None:
    low, high = (end[:, 0] for end in forecasts.curve.band())
    if not (has_band := ~np.isnan(low)).any():
        return None
    inside = (low <= forecasts.later_wear) & (forecasts.later_wear <= high)
    return round(100 * float(inside[has_band].mean()), 1)


def compared(surface: str, horizon: str, forecasts: Forecasts) -> list[ScoreRow]:
    """One row for each method, the forecast first."""
    lead: ScoreRow = {"surface": surface, "horizon_years": horizon, "pairs": forecasts.size}
    lead["sites"] = np.unique(forecasts.site).size
    return [
        lead
        | {"method": method}
        | errors(forecasts, method)
        | {"coverage_percent": coverage_percent(forecasts) if method == FORECAST else None}
        for method in methods(forecasts)
    ]


def usual_thresholds(tests: Sequence[Backtest]) -> tuple[float, ...]:
    """For a network that is mostly past the usual ones, three from its own readings."""
    index, readings = tests[0].series.index, np.concatenate([test.series.wear for test in tests])
    if np.median(readings) < index.wear(index.usual_limits[len(index.usual_limits) // 2]):
        return index.usual_limits
    return tuple(np.unique(index.value(np.quantile(readings, (0.5, 0.75, 0.9))).round(1)).tolist())


def crossings(forecasts: Forecasts, threshold: float) -> tuple[Floats, Floats, Floats]:
    """Of the pairs that began short of the threshold: our chance of reaching it, drift's, and the fact."""
    limit_wear = forecasts.index.wear(threshold)
    under = forecasts.where(forecasts.earlier_wear < limit_wear)
    by_drift, seen = (
        (values >= limit_wear).astype(np.float64) for values in (under.drift_wear, under.later_wear)
    )
    return probability_from(under.curve, limit_wear, forecasts.index)[:, 0], by_drift, seen


def section_tables(
    tests: Sequence[Backtest], protocol: str, thresholds: Sequence[float]
) -> dict[str, ScoreTable]:
    """For a card's `validation`."""
    every = by_surface(tests)
    own = {test.surface: test.across_sites for test in tests}
    main = {surface: next(iter(headlines(forecasts).items())) for surface, forecasts in every.items()}
    pooled = list(main.values())[-1][1]
    return {
        "forecast": ScoreTable(
            title="Forecast back-test",
            protocol=protocol,
            rows=[
                row
                for surface, forecasts in every.items()
                for horizon, part in headlines(forecasts).items()
                for row in compared(surface, horizon, part)
            ],
        ),
        "forecast_by_horizon": ScoreTable(
            title="Forecast back-test by horizon",
            protocol="The same forecasts. Coverage is the share of later surveys inside the 90% band. "
            "Totals add up the mean, so it is the mean's bias that they have.",
            rows=[
                {"surface": surface, "horizon_years": horizon} | _beside_simple_rules(part)
                for surface, forecasts in own.items()
                for horizon, part in by_horizon(forecasts)
            ],
        ),
        "forecast_by_history": ScoreTable(
            title="Forecast back-test by length of history",
            protocol="The same forecasts, by the surveys that the section had had since its last works.",
            rows=[
                {"surface": surface, "surveys": label} | _beside_simple_rules(part)
                for surface in own
                for label, (least, most) in _HISTORIES.items()
                if (part := _with_surveys(main[surface][1], least, most)).size
            ],
        ),
        "forecast_thresholds": ScoreTable(
            title="Sections newly past a threshold",
            protocol=f"Of the pairs that began short of each threshold, in {pooled.index.unit}: how many "
            "reached it, the sum of their probabilities, and how many drift takes past it. The Brier score "
            "is the mean squared error of the probabilities.",
            rows=[
                {"surface": surface, "horizon_years": horizon} | row
                for surface, (horizon, part) in main.items()
                for threshold in thresholds
                if (row := counted(part, threshold))
            ],
        ),
        "forecast_reliability": ScoreTable(
            title="Reliability of the probabilities",
            protocol="The same pairs and thresholds together, by the probability that they were given.",
            rows=reliability(pooled, thresholds),
        ),
    }


def counted(forecasts: Forecasts, threshold: float) -> ScoreRow:
    chance, by_drift, seen = crossings(forecasts, threshold)
    if not seen.size:
        return {}
    return {
        f"threshold_{forecasts.index.unit_suffix}": threshold,
        "pairs": seen.size,
        "seen": int(seen.sum()),
        "expected": round(float(chance.sum())),
        "by_drift": int(by_drift.sum()),
        "brier": round(float(np.square(chance - seen).mean()), 4),
        "drift_brier": round(float(np.square(by_drift - seen).mean()), 4),
    }


def reliability(forecasts: Forecasts, thresholds: Sequence[float]) -> list[ScoreRow]:
    chance, _, seen = np.hstack([crossings(forecasts, threshold) for threshold in thresholds])
    tenth = np.minimum(chance * 10, 9).astype(np.intp)
    return [
        {
            "probability": f"{10 * at} to {10 * at + 10}%",
            "pairs": int(rows.sum()),
            "expected_percent": round(100 * float(chance[rows].mean()), 1),
            "seen_percent": round(100 * float(seen[rows].mean()), 1),
        }
        for at in range(10)
        if (rows := tenth == at).any()
    ]


def with_short_headers(row: ScoreRow) -> ScoreRow:
    def header(name: str) -> str:
        name = _UNIT_SUFFIX.sub("", name)
        words = name.replace("_percent", ", %").replace("_", " ").capitalize()
        return _HEADERS.get(name) or words.replace("iri", "IRI").replace("brier", "Brier").replace(
            "Mae", "MAE"
        )

    return {header(name): value for name, value in row.items()}


def _with_surveys(forecasts: Forecasts, least: float, most: float) -> Forecasts:
    return forecasts.where((forecasts.surveys >= least) & (forecasts.surveys <= most))


def _beside_simple_rules(forecasts: Forecasts) -> ScoreRow:
    return {
        "pairs": forecasts.size,
        **errors(forecasts),
        **bias_of_mean(forecasts),
        "coverage_percent": coverage_percent(forecasts),
        f"no_change_mae_{forecasts.index.unit_suffix}": mae(forecasts, NO_CHANGE),
        f"drift_mae_{forecasts.index.unit_suffix}": mae(forecasts, DRIFT),
    }
