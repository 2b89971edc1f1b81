"""Measures of error, and the simple alternatives that a model is compared with."""

import numpy as np

from pavecast.bundles.card import ScoreRow
from pavecast.columns import Floats
from pavecast_training.roughness.surveys import Surveys


def rmse(measured: Floats, predicted: Floats) -> float:
    return float(np.sqrt(np.mean((measured - predicted) ** 2)))


def relative_error_percent(measured: Floats, predicted: Floats) -> Floats:
    """Equation 11 of the Laos paper: positive where the model is too low."""
    return 100 * (measured - predicted) / measured


def scores(measured: Floats, predicted: Floats) -> ScoreRow:
    """Equations 8 to 11 of the Laos paper, and RMSE. R2 has no value where the measurements are all alike."""
    relative = relative_error_percent(measured, predicted)
    error = rmse(measured, predicted)
    return {
        "rows": measured.size,
        "rmse": round(error, 4),
        "mae": round(float(np.abs(measured - predicted).mean()), 4),
        "r2": round(1 - error**2 / float(measured.var()), 4) if np.ptp(measured) else None,
        "rmspe_percent": round(float(np.sqrt(np.mean(relative**2))), 2),
        "least_re_percent": round(float(relative.min()), 2),
        "greatest_re_percent": round(float(relative.max()), 2),
    }


def regression(training: Surveys, load_column: str) -> tuple[dict[str, float], float]:
    """The paper's linear regression, by least squares: a slope for each column, and the intercept."""
    names = [name for name in ("age_years", load_column, *training.extras) if training.varies(name)]
    x = np.array([training.columns[name] for name in names]).reshape(len(names), training.iri.size).T
    mean, sd = x.mean(axis=0), x.std(axis=0)
    slopes = np.linalg.lstsq((x - mean) / sd, training.iri - training.iri.mean(), rcond=1e-6)[0] / sd
    return dict(zip(names, slopes.tolist(), strict=True)), float(training.iri.mean() - mean @ slopes)


def regression_at(training: Surveys, others: Surveys) -> Floats:
    slopes, intercept = regression(training, training.load_column)
    start = np.full(others.iri.size, intercept)
    return sum((slope * others.columns[name] for name, slope in slopes.items()), start)


def slope_on_age_alone(training: Surveys) -> float:
    if not training.varies("age_years"):
        return 0.0
    (variance, covariance), _ = np.cov(training.columns["age_years"], training.iri)
    return float(covariance / variance)
