"""The report's section on forecasts."""

import numpy as np
from matplotlib.axes import Axes

from pavecast.jobs.forecast.state import State
from pavecast_training.growth.backtest import FORECAST, Backtest, headline, with_short_headers
from pavecast_training.growth.fit import SurfaceGrowth
from pavecast_training.growth.part import FittedGrowth
from pavecast_training.reports.charts import BLUE, GREY, ORANGE
from pavecast_training.reports.document import Cell, Report

_MOST_POINTS_DRAWN = 3000


def forecast_verdict(growth: FittedGrowth) -> str:
    """The back-test in plain words, for the top of the report."""
    return " ".join(map(_verdict, growth.backtests)) or (
        "Not tested: the table has too few repeat surveys. Forecasts follow the family curve, with no band."
    )


def add_growth_section(report: Report, growth: FittedGrowth) -> None:
    report.section("Forecasts from a section's last survey")
    report.text(forecast_verdict(growth))
    report.bullets(growth.notes)
    for table in growth.validation.values():
        report.table(f"{table.title}, m/km", [with_short_headers(row) for row in table.rows], table.protocol)
    for fitted, test in zip(growth.surfaces, growth.backtests, strict=True):
        caption = (
            f"{test.surface}. Left and middle: the back-test on unseen sites; the band should hold 85 to 95% "
            "of later surveys. Right: the forecast for a typical section, over the changes that were "
            "measured, each scaled to the same start."
        )
        with report.figure(caption, 2.9) as figure:
            errors, coverage, example = figure.subplots(1, 3)
            _draw_by_horizon(errors, coverage, test)
            _draw_example(example, fitted, test)
        report.table(
            f"Growth rules for {test.surface}",
            _rules(fitted),
            "Yearly growth in m/km is the constant, plus each factor times its input. "
            "Between the rules' ages it is a blend of the two nearest.",
        )


def _verdict(test: Backtest) -> str:
    horizon, rows = headline(test.pairs)
    errors = {method: test.scores(method, rows)["mae_m_km"] for method in test.methods}
    error = errors.pop(FORECAST)
    rival = min(errors, key=errors.__getitem__)
    outcome = "which beats" if error < errors[rival] else "no better than"
    ahead = "" if horizon == "all" else f" {horizon} years ahead"
    return (
        f"For {test.surface}, a forecast{ahead} is typically off by {error:.3f} m/km, {outcome} the best "
        f"simple rule ({rival}, {errors[rival]:.3f}); the 90% band held "
        f"{test.coverage_percent(rows):.0f}% of later surveys."
    )


def _draw_by_horizon(errors: Axes, coverage: Axes, test: Backtest) -> None:
    groups = [rows for _, rows in test.by_horizon()]
    years = [np.median(test.pairs.horizon_years[rows]) for rows in groups]
    for method, colour, marker in zip(test.methods, (BLUE, GREY, ORANGE), "os^", strict=True):
        mae = [test.scores(method, rows)["mae_m_km"] for rows in groups]
        errors.plot(years, mae, color=colour, marker=marker, markersize=4, label=method)
    errors.set(title="Error", xlabel="Years ahead", ylabel="Mean absolute error (m/km)")
    errors.set(xlim=(0, None), ylim=(0, None))
    errors.legend(loc="lower right")
    percent = np.array([test.coverage_percent(rows) for rows in groups], np.float64)
    coverage.axhspan(85, 95, color=BLUE, alpha=0.12, linewidth=0)
    coverage.plot(years, percent, color=BLUE, marker="o", markersize=4, clip_on=False)
    coverage.set(title="Coverage", xlabel="Years ahead", ylabel="Later surveys in the band (%)")
    coverage.set(xlim=(0, None), ylim=(min(70, percent.min() - 5), 100))


def _draw_example(axes: Axes, fitted: SurfaceGrowth, test: Backtest) -> None:
    pairs = test.pairs
    start = np.median(pairs.earlier.iri_m_km, keepdims=True)
    inputs = {name: np.median(values, keepdims=True) for name, values in pairs.earlier.inputs.items()}
    years = np.linspace(0.01, fitted.growth.trained_horizon_years, 60)
    curve = fitted.as_served()(State(np.zeros(1, np.intp), start, inputs), years[None])
    shown = slice(None, None, pairs.size // _MOST_POINTS_DRAWN + 1)
    measured = start * pairs.later_iri_m_km / pairs.earlier.iri_m_km
    axes.scatter(pairs.horizon_years[shown], measured[shown], 4, GREY, alpha=0.3, lw=0, rasterized=True)
    axes.fill_between(years, curve.low[0], curve.high[0], color=BLUE, alpha=0.18, linewidth=0)
    axes.plot(years, curve.iri[0], color=BLUE)
    axes.set(title="A typical section", xlabel="Years ahead", ylabel="IRI (m/km)")
    axes.set(xlim=(0, years[-1]), ylim=(0, 1.15 * curve.high.max()))


def _rules(fitted: SurfaceGrowth) -> list[dict[str, Cell]]:
    system = fitted.descriptor.system
    return [
        {
            "If age is": age.name,
            "Around (years)": age.parameters[1],
            "Constant": round(line.coefficients[3], 3) + 0.0,
            "For each m/km of IRI": line.coefficients[2],
            "For each million ESALs a year": line.coefficients[1] * 1e6,
        }
        for age, line in zip(system.inputs[0].memberships, system.consequents, strict=True)
    ]
