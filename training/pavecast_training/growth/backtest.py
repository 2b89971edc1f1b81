"""Forecasts each later survey from an earlier one, by the code that serves, and scores the result."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pavecast.bundles.card import ScoreRow, ScoreTable
from pavecast.columns import Floats, Mask, Sections
from pavecast.jobs.forecast import ForecastJob
from pavecast_training.growth.fit import fit_surface
from pavecast_training.growth.pairs import SHORTEST_HORIZON_YEARS, Pairs, survey_pairs
from pavecast_training.roughness.folds import FOLDS, fold_numbers

FORECAST, NO_CHANGE, CONSTANT_DRIFT = "forecast", "no change", "constant drift"
_HORIZON_ENDS_YEARS = (0, 1, 3, 5, 7, 10, 15, np.inf)
_HEADERS = {
    "horizon_years": "Years ahead",
    "rmse_m_km": "RMSE",
    "mae_m_km": "MAE",
    "bias_m_km": "Bias",
    "no_change_mae_m_km": "No change MAE",
    "drift_mae_m_km": "Drift MAE",
    "coverage_percent": "In band, %",
}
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
                yield (
                    (f"over {start}" if end == np.inf else f"{start or SHORTEST_HORIZON_YEARS} to {end}"),
                    rows,
                )

    def compared(self, horizon: str, rows: Mask) -> list[ScoreRow]:
        """One row for each method, the forecast first."""
        pairs = self.pairs.where(rows)
        return [
            {
                "surface": self.surface,
                "horizon_years": horizon,
                "pairs": pairs.size,
                "sites": pairs.site_count,
                "method": method,
                **self.scores(method, rows),
                "coverage_percent": self.coverage_percent(rows) if method == FORECAST else None,
            }
            for method in self.methods
        ]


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


def of_model(sections: Sections, job: ForecastJob) -> tuple[list[Backtest], list[str]]:
    """A fitted model on checked `sections`: a test of each surface that has pairs, and what was left out."""
    every = survey_pairs(sections, job.surveyed(sections))
    tests, notes = [], []
    for code, surface in enumerate(job.curves.iri_job.surfaces):
        pairs = every.where(every.earlier.surface_codes == code)
        curve = job.curves.after(pairs.earlier, pairs.horizon_years[:, None])
        rows = ~np.isnan(curve.iri[:, 0])
        if not rows.all():
            notes.append(
                f"{np.count_nonzero(~rows):,} pairs of {surface} got no forecast, and were left out."
            )
        if rows.any():
            forecast, low, high = (values[rows, 0] for values in (curve.iri, curve.low, curve.high))
            pairs = pairs.where(rows)
            tests.append(Backtest(surface, pairs, forecast, low, high, _constant_drift(pairs, pairs)))
    return tests, notes


def score_tables(backtests: Sequence[Backtest], protocol: str) -> dict[str, ScoreTable]:
    """For a card's `validation`."""
    overall = [row for test in backtests for row in test.compared(*headline(test.pairs))]
    by_horizon = []
    for test in backtests:
        for horizon, rows in test.by_horizon():
            row, no_change, drift = test.compared(horizon, rows)
            del row["method"]
            by_horizon.append(
                row | {"no_change_mae_m_km": no_change["mae_m_km"], "drift_mae_m_km": drift["mae_m_km"]}
            )
    return {
        "forecast": ScoreTable(title="Forecast back-test", protocol=protocol, rows=overall),
        "forecast_by_horizon": ScoreTable(
            title="Forecast back-test by horizon",
            protocol="The same forecasts. Coverage is the share of later surveys inside the 90% band.",
            rows=by_horizon,
        ),
    }


def with_short_headers(row: ScoreRow) -> ScoreRow:
    return {_HEADERS.get(name, name.capitalize()): value for name, value in row.items()}


def headline(pairs: Pairs) -> tuple[str, Mask]:
    """The usual planning horizons, or all the pairs if most lie outside them."""
    rows = (pairs.horizon_years >= 1) & (pairs.horizon_years <= 10)
    return ("1 to 10", rows) if rows.mean() >= 0.5 else ("all", np.ones(pairs.size, np.bool_))


def _constant_drift(seen: Pairs, unseen: Pairs) -> Floats:
    """One rise a year for all sections, by least squares over the horizons that are scored."""
    seen = seen.where(headline(seen)[1])
    drift = float(seen.rise_m_km @ seen.horizon_years / (seen.horizon_years @ seen.horizon_years))
    return unseen.earlier.iri_m_km + drift * unseen.horizon_years
