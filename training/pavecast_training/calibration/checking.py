"""Before and after calibration, on local sites that it did not use."""

import numpy as np

from pavecast.bundles.card import ScoreRow
from pavecast.jobs.forecast.calibrated import calibrated
from pavecast.jobs.forecast.job import ForecastJob
from pavecast.jobs.forecast.part import Calibration
from pavecast_training.calibration.rates import ParentCurves, SingleSurveys, fit_calibration, pairs_to_learn
from pavecast_training.growth.backtest import Forecaster, Forecasts, forecast_pairs
from pavecast_training.growth.part import as_it_stands
from pavecast_training.growth.scores import bias_of_mean, coverage_percent, errors
from pavecast_training.roughness.folds import FEWEST_GROUPS, fold_numbers


def on_repeat_surveys(
    parent: ParentCurves,
    before: ForecastJob,
    whole: Calibration,
    aged: SingleSurveys,
    known_factor: float | None,
    seed: int,
) -> list[ScoreRow]:
    series = parent.series
    pairs, folds = pairs_to_learn(series, whole.variation), fold_numbers(series.site, seed)
    if series.site_count(pairs) < FEWEST_GROUPS:
        return []
    parts: dict[str, list[Forecasts]] = {"before": [], "after": []}
    for fold in np.unique(folds[pairs.earlier]):
        seen, unseen = series.take(folds != fold), pairs.where(folds[pairs.earlier] == fold)
        fitted = fit_calibration(parent, seen, aged.where(np.isin(aged.site, seen.site)), known_factor)
        course = calibrated(parent.job.curves[series.index.name].after, fitted)
        after = Forecaster(lambda rows, own=fitted: parent.state(rows, own.variation), course, 1.0)  # type: ignore[misc]
        for name, model in (
            ("before", as_it_stands(before, series.index, parent.surface_code)),
            ("after", after),
        ):
            parts[name].append(forecast_pairs(model, series, unseen, series))
    rows = []
    for name, own in parts.items():
        forecasts = (joined := Forecasts.joined(own)).where(~np.isnan(joined.median_wear))
        lead: ScoreRow = {"model": name, "pairs": forecasts.size, "sites": series.site_count(pairs)}
        if forecasts.size:
            rows.append(
                lead
                | errors(forecasts)
                | bias_of_mean(forecasts)
                | {"coverage_percent": coverage_percent(forecasts)}
            )
    return rows


def on_single_surveys(
    parent: ParentCurves, aged: SingleSurveys, known_factor: float | None, seed: int
) -> list[ScoreRow]:
    """Each reading is estimated from its age alone."""
    if np.unique(aged.site).size < 2 * FEWEST_GROUPS:
        return []
    series, folds, after = parent.series, fold_numbers(aged.site, seed), np.empty(aged.wear.size)
    for fold in np.unique(folds):
        seen, unseen = aged.where(folds != fold), aged.where(folds == fold)
        others = series.take(~np.isin(series.site, unseen.site))
        factor = fit_calibration(parent, others, seen, known_factor).rate_factor
        after[folds == fold] = seen.start_factor(factor) * unseen.new_wear + factor * unseen.rise
    suffix, rows = series.index.unit_suffix, list[ScoreRow]()
    for name, wear in (("before", aged.new_wear + aged.rise), ("after", after)):
        error = (wear - aged.wear) * series.index.step
        scores = {f"mae_{suffix}": np.abs(error).mean(), f"bias_{suffix}": error.mean()}
        lead: ScoreRow = {"model": name, "sections": error.size}
        rows.append(lead | {key: round(float(x), 4) for key, x in scores.items()})
    return rows
