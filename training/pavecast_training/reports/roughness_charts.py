"""The report of a roughness model: the Laos paper's figures, drawn from the user's data."""

from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from pavecast.columns import Floats
from pavecast.fields import field_named
from pavecast.fuzzy.descriptor import Descriptor, Feed
from pavecast.fuzzy.runner import FuzzyRunner
from pavecast.jobs.traffic import YEARLY_LOADS, Traffic
from pavecast.words import column_title
from pavecast_training.reports.charts import BLUE, COLOURS, GREEN, GREY, ORANGE, RED
from pavecast_training.roughness.fitted import FittedSurface
from pavecast_training.roughness.scores import relative_error_percent
from pavecast_training.roughness.surveys import NO_LOAD

_IRI = "IRI (m/km)"
# The curves run this much past the oldest survey, to show how the model carries on.
_OVERRUN = 1.2


def axis_label(feed: Feed) -> str:
    return column_title(feed.column, feed.unit)


def draw_errors(figure: Figure, fitted: FittedSurface) -> None:
    scatter, histogram = figure.subplots(1, 2, width_ratios=[1, 1.3])
    measured, predicted, split = fitted.surveys.iri, fitted.predicted, fitted.split
    parts = [split.codes == code for code in range(len(split.names))]
    for rows, name, colour, marker in zip(parts, split.names, COLOURS, "os^", strict=False):
        _dots(scatter, measured[rows], predicted[rows], color=colour, marker=marker, label=name.capitalize())
    ends = (0, 1.05 * max(measured.max(), predicted.max()))
    scatter.plot(ends, ends, color=GREY, linewidth=1)
    scatter.set(xlim=ends, ylim=ends, xlabel=f"Measured {_IRI}", ylabel=f"Predicted {_IRI}")
    scatter.set_title(f"{fitted.surveys.surface}: measured and predicted")

    relative = relative_error_percent(measured, predicted)
    counted = [relative[rows] for rows in parts]
    histogram.hist(counted, bins=40, stacked=True, color=COLOURS[: len(parts)], rwidth=0.9)
    histogram.axvspan(-20, 20, color=GREY, alpha=0.12, linewidth=0, zorder=0)
    histogram.set(xlabel="Relative error (%); positive where the model is too low", ylabel="Surveys")
    histogram.yaxis.set_major_locator(MaxNLocator(6, integer=True))
    histogram.set_title(f"{np.mean(np.abs(relative) <= 20):.0%} of errors are within ±20%")
    if len(parts) > 1:
        scatter.legend(loc="upper left")


def draw_response(figure: Figure, fitted: FittedSurface, runner: FuzzyRunner) -> None:
    if fitted.surveys.yearly_load == NO_LOAD:
        _draw_curves(figure.subplots(), fitted, runner)
        return
    cells = figure.add_gridspec(1, 2, width_ratios=[1.15, 1])
    left, right = map(figure.add_subfigure, (cells[0], cells[1]))
    _draw_curves(left.subplots(), fitted, runner)
    axes: Any = right.add_subplot(projection="3d")
    age_feed, load_feed = fitted.descriptor.feeds[:2]
    age, load = np.meshgrid(*(np.linspace(*fitted.surveys.span(x.column), 21) for x in (age_feed, load_feed)))
    iri = runner.run(_typical(fitted, {"age_years": age.ravel(), load_feed.column: load.ravel()}))[0]
    axes.plot_surface(age, load, iri.reshape(age.shape), cmap="viridis", linewidth=0.2, edgecolor="white")
    axes.set(xlabel=axis_label(age_feed), ylabel=axis_label(load_feed), zlabel=_IRI)
    axes.yaxis.set_major_formatter(EngFormatter(sep=""))
    axes.locator_params(nbins=4)
    axes.view_init(elev=22, azim=-125)
    axes.set_box_aspect(None, zoom=0.88)


def _draw_curves(axes: Axes, fitted: FittedSurface, runner: FuzzyRunner) -> None:
    surveys = fitted.surveys
    oldest = surveys.span("age_years")[1]
    age = np.linspace(0, _OVERRUN * oldest, 80)
    _dots(axes, surveys.columns["age_years"], surveys.iri, color="#9aa3ab")
    load_name = surveys.yearly_load
    loads = np.quantile(surveys.columns[load_name], [0.5] if load_name == NO_LOAD else [0.5, 0.1, 0.9])
    for load, colour, style in zip(loads, (BLUE, GREEN, RED), ("-", "--", "-."), strict=False):
        steady = {"age_years": age, load_name: np.full(age.size, load), "cumulative_esal": load * age}
        iri, low, high = runner.run(_typical(fitted, steady))
        label = (
            f"{float(f'{load:.2g}'):,.0f} {field_named(load_name).unit}"
            if load_name != NO_LOAD
            else "Typical"
        )
        axes.plot(age, iri, style, color=colour, linewidth=1.8, label=label)
        if colour == BLUE:
            axes.fill_between(
                age, low, high, color=BLUE, alpha=0.13, linewidth=0, label="with its 90% interval"
            )
    axes.axvline(oldest, color=GREY, linestyle=":", linewidth=1, label="Oldest survey")
    axes.set(xlabel="Age (years)", ylabel=_IRI, xlim=(0, age[-1]), ylim=(0, None))
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=3, fontsize=8, columnspacing=1)
    axes.set_title(f"{surveys.surface}: roughness by age")


def membership_caption_and_height(descriptor: Descriptor) -> tuple[str, float]:
    rows = ceil(len(_partitioned(descriptor)) / 2)
    return "Membership functions before training (dotted) and after it (solid).", 2.6 * rows


def draw_memberships(figure: Figure, before: FuzzyRunner, after: FuzzyRunner) -> None:
    places = _partitioned(after.descriptor)
    for number, place in enumerate(places, 1):
        axes = figure.add_subplot(ceil(len(places) / 2), min(len(places), 2), number)
        feed, x = after.descriptor.feeds[place], after.sweep(place)
        memberships = after.descriptor.system.inputs[place].memberships
        for membership, first, last in zip(
            memberships, before.degrees(place, x), after.degrees(place, x), strict=True
        ):
            (line,) = axes.plot(x, last, label=membership.name)
            axes.plot(x, first, ":", color=line.get_color())
        if feed.log and feed.column in YEARLY_LOADS + Traffic._fields:
            _use_log_scale(axes, feed.offset)
        if x[-1] >= 1e4:
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.set(xlabel=axis_label(feed), ylabel="Degree of membership", ylim=(0, 1.05), xlim=(x[0], x[-1]))
        axes.legend(
            loc="lower left", bbox_to_anchor=(0, 1), ncols=5, fontsize=8, columnspacing=1, handlelength=1
        )


def _use_log_scale(axes: Axes, offset: float) -> None:
    """The scale on which the system sees the input."""
    axes.set_xscale(
        "function", functions=(lambda x: np.log(np.maximum(x, 0) + offset), lambda x: np.exp(x) - offset)
    )
    axes.set_xticks([0, *10 ** np.arange(np.floor(np.log10(offset) + 0.5), 10)])


def draw_epochs(figure: Figure, fitted: FittedSurface) -> None:
    """Side by side, as the two errors may differ by far more than either moves."""
    epochs = np.arange(1, fitted.training_rmse.size + 1)
    curves = (("Training", fitted.training_rmse, BLUE), ("Checking", fitted.checking_rmse, ORANGE))
    for axes, (name, errors, colour) in zip(figure.subplots(1, 2), curves, strict=True):
        axes.plot(epochs, errors, color=colour)
        axes.plot(
            fitted.best_epoch,
            errors[fitted.best_epoch - 1],
            "o",
            color=GREY,
            label=f"Kept: epoch {fitted.best_epoch}",
        )
        axes.set(title=name, xlabel="Epoch", ylabel="RMSE (m/km)")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.ticklabel_format(axis="y", useOffset=False)
    axes.legend()


def _partitioned(descriptor: Descriptor) -> list[int]:
    return [place for place, variable in enumerate(descriptor.system.inputs) if variable.memberships]


def _typical(fitted: FittedSurface, given: dict[str, Floats]) -> dict[str, Floats]:
    size = given["age_years"].size
    return {name: np.full(size, np.median(values)) for name, values in fitted.surveys.columns.items()} | given


def _dots(axes: Axes, x: Floats, y: Floats, **style: Any) -> None:
    many = x.size > 400
    axes.scatter(
        x, y, s=5 if many else 14, alpha=0.3 if many else 0.7, linewidths=0, rasterized=many, **style
    )
