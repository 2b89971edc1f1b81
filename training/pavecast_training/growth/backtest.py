"""Forecasts each later survey from an earlier one, by the code that serves, and scores the result."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pavecast.bundles.card import ScoreRow, ScoreTable
from pavecast.columns import Floats, Mask
from pavecast.jobs.forecast.curves import Curves
from pavecast_training.growth.fit import fit_surface
from pavecast_training.growth.pairs import Pairs
from pavecast_training.roughness.folds import FOLDS, fold_numbers

FORECAST, NO_CHANGE, CONSTANT_DRIFT = "forecast", "no change", "constant drift"
_HORIZON_ENDS_YEARS = (0, 1, 3, 5, 7, 10, 15, 50)
ON_UNSEEN_SITES = (
    f"Each pair of surveys of one section within one surfacing period, in {FOLDS} folds by site. The rate, "
    "its shrinkage, the band and the drift all come from the other folds. Traffic is held at its past mean."
)
OF_A_FITTED_MODEL = (
    "Each pair of surveys of one section within one surfacing period, forecast by the model as it stands. "
    "It is a fair test only if the model was not trained on these sites. The drift is fitted to this file."
)


@dataclass(frozen=True)
class Backtest:
    """One surface. Each array holds an IRI in m/km for the later survey of each pair."""

    surface: str
    pairs: Pairs
    forecast: Floats
    low: Floats
    high: Floats
    constant_drift: Floats

    @property
    def methods(self) -> dict[str, Floats]:
        no_change = self.pairs.earlier.iri_m_km
        return {FORECAST: self.forecast, NO_CHANGE: no_change, CONSTANT_DRIFT: self.constant_drift}

    def scores(self, method: str, rows: Mask) -> dict[str, float]:
        errors = (self.methods[method] - self.pairs.later_iri_m_km)[rows]
        return {
            "rmse_m_km": round(float(np.sqrt(np.mean(errors**2))), 4),
            "mae_m_km": round(float(np.abs(errors).mean()), 4),
            "bias_m_km": round(float(errors.mean()), 4),
        }

    def coverage_percent(self, rows: Mask) -> float | None:
        if np.isnan(self.low).any():
            return None
        inside = (self.low <= self.pairs.later_iri_m_km) & (self.pairs.later_iri_m_km <= self.high)
        return round(100 * float(inside[rows].mean()), 1)

    def by_horizon(self) -> Iterator[tuple[str, Mask]]:
        for start, end in pairwise(_HORIZON_ENDS_YEARS):
            rows = (self.pairs.horizon_years > start) & (self.pairs.horizon_years <= end)
            if rows.any():
                yield f"{start} to {end}", rows

    def describe(self, horizon: str, rows: Mask) -> ScoreRow:
        pairs = self.pairs.where(rows)
        return {
            "surface": self.surface,
            "horizon_years": horizon,
            "pairs": pairs.size,
            "sites": pairs.site_count,
        }


def cross_validated(pairs: Pairs, surface: str, seed: int, fold_done: Callable[[], None]) -> Backtest:
    """Runs the whole of training once for each fold, and the exported graph on the sites left out."""
    folds = fold_numbers(pairs.sites, seed)
    forecast, low, high, drift = np.empty((4, pairs.size))
    for fold in np.unique(folds):
        rows = folds == fold
        seen, unseen = pairs.where(~rows), pairs.where(rows)
        curve = fit_surface(seen, surface, seed).as_served()(unseen.earlier, unseen.horizon_years[:, None])
        forecast[rows], low[rows], high[rows] = curve.iri[:, 0], curve.low[:, 0], curve.high[:, 0]
        drift[rows] = _constant_drift(seen, unseen)
        fold_done()
    return Backtest(surface, pairs, forecast, low, high, drift)


def of_model(pairs: Pairs, surface: str, curves: Curves) -> Backtest:
    """Pairs for which the model has no answer are left out."""
    curve = curves.after(pairs.earlier, pairs.horizon_years[:, None])
    rows = ~np.isnan(curve.iri[:, 0])
    drift = _constant_drift(pairs, pairs)[rows]
    return Backtest(
        surface, pairs.where(rows), curve.iri[rows, 0], curve.low[rows, 0], curve.high[rows, 0], drift
    )


def score_tables(backtests: Sequence[Backtest], protocol: str) -> dict[str, ScoreTable]:
    """For a card's `validation`."""
    overall: list[ScoreRow] = []
    by_horizon: list[ScoreRow] = []
    for test in backtests:
        horizon, rows = headline(test.pairs)
        for method in test.methods:
            row = test.describe(horizon, rows)
            row["method"] = method
            row.update(test.scores(method, rows))
            row["coverage_percent"] = test.coverage_percent(rows) if method == FORECAST else None
            overall.append(row)
        for horizon, rows in test.by_horizon():
            row = test.describe(horizon, rows)
            row.update(test.scores(FORECAST, rows))
            row["no_change_mae_m_km"] = test.scores(NO_CHANGE, rows)["mae_m_km"]
            row["drift_mae_m_km"] = test.scores(CONSTANT_DRIFT, rows)["mae_m_km"]
            row["coverage_percent"] = test.coverage_percent(rows)
            by_horizon.append(row)
    return {
        "forecast": ScoreTable(title="Forecast back-test", protocol=protocol, rows=overall),
        "forecast_by_horizon": ScoreTable(
            title="Forecast back-test by horizon",
            protocol="The same forecasts. Coverage is the share of later surveys inside the 90% band.",
            rows=by_horizon,
        ),
    }


def headline(pairs: Pairs) -> tuple[str, Mask]:
    """The usual planning horizons, or all the pairs if most lie outside them."""
    rows = (pairs.horizon_years >= 1) & (pairs.horizon_years <= 10)
    return ("1 to 10", rows) if rows.mean() >= 0.5 else ("all", np.ones(pairs.size, np.bool_))


def _constant_drift(seen: Pairs, unseen: Pairs) -> Floats:
    """One rise a year for all sections, by least squares over the horizons that are scored."""
    seen = seen.where(headline(seen)[1])
    drift = float(seen.rise_m_km @ seen.horizon_years / (seen.horizon_years @ seen.horizon_years))
    return unseen.earlier.iri_m_km + drift * unseen.horizon_years
