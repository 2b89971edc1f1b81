"""The report's section on forecasts."""

import numpy as np
from matplotlib.axes import Axes

from pavecast.fuzzy.runner import rule_lines
from pavecast.fuzzy.words import condition_in_words
from pavecast.history.state import Past
from pavecast.jobs.forecast.distribution import mean_wear
from pavecast.jobs.forecast.state import State
from pavecast.words import column_in_words
from pavecast_training.growth.backtest import Backtest, Forecasts
from pavecast_training.growth.fit import SurfaceGrowth
from pavecast_training.growth.part import FittedGrowth
from pavecast_training.growth.scores import (
    FORECAST,
    by_horizon,
    coverage_percent,
    headlines,
    mae,
    methods,
    with_short_headers,
)
from pavecast_training.reports.charts import BLUE, GREY, ORANGE
from pavecast_training.reports.document import Cell, Report
from pavecast_training.reports.roughness_charts import draw_memberships, membership_caption_and_height
from pavecast_training.roughness.feeds import runner_of

_MOST_POINTS_DRAWN = 3000


def forecast_verdicts(growth: FittedGrowth) -> dict[str, str]:
    """The back-tests in plain words, for the top of the report."""
    verdicts = {
        "From a section's own surveys": " ".join(map(_verdict, growth.backtests))
        or "Not tested: there are too few repeat surveys. Forecasts follow the family curve, with no band."
    }
    if counts := growth.validation.get("forecast_thresholds"):
        verdicts["Sections newly past a threshold"] = " ".join(
            f"At {row['threshold_m_km']} m/km, {row['expected']:,} were expected and {row['seen']:,} seen; "
            f"drift had {row['by_drift']:,}."
            for row in counts.rows
            if row["surface"] == counts.rows[-1]["surface"]
        )
    if forward := growth.validation.get("forward"):
        ours, _, drift = (row["mae_m_km"] for row in forward.rows[-3:])
        in_range = [row["in_range"] for row in growth.validation["forward_totals"].rows]
        verdicts["Forward in time"] = (
            f"Fitted to the earlier years alone, it is off by {ours:.3f} m/km in the later ones, and drift "
            f"by {drift:.3f}. Of {len(in_range)} yearly totals, {in_range.count(True)} were in their range."
        )
    return {question: answer for question, answer in verdicts.items() if answer}


def add_growth_section(report: Report, growth: FittedGrowth) -> None:
    report.section("Forecasts from a section's own surveys")
    report.text(next(iter(forecast_verdicts(growth).values())))
    report.bullets(growth.notes)
    for table in growth.validation.values():
        report.table(table.title, [with_short_headers(row) for row in table.rows], table.protocol)
    for fitted, test in zip(growth.surfaces, growth.backtests, strict=True):
        index = fitted.index
        report.heading(f"Growth of {index.title} on {test.surface}")
        caption = (
            f"{test.surface}. Left and middle: the back-test on unseen sites; the band should hold 85 to 95% "
            "of later surveys. Right: the forecast for a typical section, over the changes that were "
            "measured, each scaled to the same start."
        )
        with report.figure(caption, 2.9) as figure:
            left, middle, right = figure.subplots(1, 3)
            _draw_by_horizon(left, middle, test.across_sites)
            _draw_example(right, fitted, test.across_sites)
        report.table(
            f"Growth rules for {index.title} on {test.surface}",
            _rules(fitted),
            "A rule's output is the logarithm of the yearly growth in wear: its constant, plus each factor "
            f"times its input. Wear is ({index.title} - {index.origin:g}) / {index.step:g}. It, age and load "
            "enter by their logarithms. The outputs are blended by how strongly the rules fire.",
        )
        with report.figure(*membership_caption_and_height(fitted.descriptor)) as figure:
            draw_memberships(figure, runner_of(fitted.untrained), runner_of(fitted.descriptor))


def _verdict(test: Backtest) -> str:
    horizon, forecasts = next(iter(headlines(test.across_sites).items()))
    maes = {method: mae(forecasts, method) for method in methods(forecasts)}
    ours = maes.pop(FORECAST)
    rival = min(maes, key=maes.__getitem__)
    outcome = "which beats" if ours < maes[rival] else "no better than"
    ahead = "" if horizon == "all" else f" {horizon} years ahead"
    return (
        f"For {test.surface}, a forecast of {forecasts.index.title}{ahead} is typically off by {ours:.3f} "
        f"{forecasts.index.unit}, {outcome} the best simple rule ({rival}, {maes[rival]:.3f}); the 90% band "
        f"held {coverage_percent(forecasts):.0f}% of later surveys."
    )


def _draw_by_horizon(error_axes: Axes, coverage: Axes, forecasts: Forecasts) -> None:
    groups = [part for _, part in by_horizon(forecasts)]
    years = [np.median(part.horizon_years) for part in groups]
    for method, colour, marker in zip(methods(forecasts), (BLUE, GREY, ORANGE), "os^", strict=True):
        error_axes.plot(
            years,
            [mae(part, method) for part in groups],
            color=colour,
            marker=marker,
            markersize=4,
            label=method,
        )
    error_axes.set(
        title="Error", xlabel="Years ahead", ylabel=f"Mean absolute error ({forecasts.index.unit})"
    )
    error_axes.set(xlim=(0, None), ylim=(0, None))
    error_axes.legend(loc="lower right")
    percent = np.array([coverage_percent(part) for part in groups], np.float64)
    coverage.axhspan(85, 95, color=BLUE, alpha=0.12, linewidth=0)
    coverage.plot(years, percent, color=BLUE, marker="o", markersize=4, clip_on=False)
    coverage.set(title="Coverage", xlabel="Years ahead", ylabel="Later surveys in the band (%)")
    coverage.set(xlim=(0, None), ylim=(min(70, percent.min() - 5), 100))


def _draw_example(axes: Axes, fitted: SurfaceGrowth, forecasts: Forecasts) -> None:
    start = np.median(forecasts.earlier_wear, keepdims=True)
    inputs = {name: np.array([driver.usual]) for name, driver in fitted.growth.drivers.items()}
    years = np.linspace(0.01, fitted.growth.trained_horizon_years, 60)
    state = State(np.zeros(1, np.intp), Past.of_single_surveys(start, inputs["age_years"]), inputs)
    curve = fitted.as_served()(state, years[None])
    index = fitted.index
    (low,), (high,) = index.interval(*curve.band())
    shown = np.random.default_rng(0).permutation(forecasts.size)[:_MOST_POINTS_DRAWN]
    measured = index.value(start * forecasts.later_wear / forecasts.earlier_wear)
    axes.scatter(forecasts.horizon_years[shown], measured[shown], 4, GREY, alpha=0.3, lw=0, rasterized=True)
    axes.fill_between(years, low, high, color=BLUE, alpha=0.18, linewidth=0)
    axes.plot(years, index.value(curve.wear[0]), color=BLUE, label="median")
    axes.plot(years, index.value(mean_wear(curve, index)[0]), "--", color=BLUE, label="mean")
    axes.set(title="A typical section", xlabel="Years ahead", ylabel=f"{index.title} ({index.unit})")
    axes.set(xlim=(0, years[-1]), ylim=(0, 1.15 * high.max()))
    axes.legend(loc="upper left")


def _rules(fitted: SurfaceGrowth) -> list[dict[str, Cell]]:
    descriptor = fitted.descriptor
    names = [*(f"For {column_in_words(feed.column)}" for feed in descriptor.feeds), "Constant"]
    return [
        {"Condition": condition_in_words(descriptor, rule), **dict(zip(names, line, strict=True))}
        for rule, line in zip(descriptor.system.rules, rule_lines(descriptor.system).tolist(), strict=True)
    ]
