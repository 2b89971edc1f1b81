"""The charts of a lane model's report."""

from itertools import product

import numpy as np
from matplotlib.figure import Figure

from pavecast.columns import Codes, Floats
from pavecast.fields import FIELDS
from pavecast.words import column_title
from pavecast_training.lanes.pairing import PairedLanes, Target
from pavecast_training.lanes.screening import screen
from pavecast_training.lanes.validation import HeldOut
from pavecast_training.reports.charts import BLUE, GREY, ORANGE, RED, SKY

# A longer road is drawn in part: more would neither be legible nor fit in an e-mail.
MOST_SECTIONS_DRAWN = 600
_LEAST_R2_DRAWN = -0.5
_LIMITS_TRIED = 25
_FEWEST_FAILURES = 10
_PANELS_A_ROW = 3


def axis_label(index: str) -> str:
    return column_title(index, FIELDS[index].unit)


def drawn_rows(pairs: PairedLanes) -> Codes:
    """The first sections of the road that has most."""
    return np.flatnonzero(pairs.road == np.bincount(pairs.road).argmax())[:MOST_SECTIONS_DRAWN]


def along_the_road(
    figure: Figure, pairs: PairedLanes, held_out: HeldOut, index: str, limit: float | None
) -> None:
    drawn = drawn_rows(pairs)
    directions = np.unique(pairs.direction[drawn])[::-1]
    panels = figure.subplots(len(pairs.lanes), len(directions), sharex=True, sharey=True, squeeze=False)
    for axes, (lane, direction) in zip(panels.flat, product(pairs.lanes, directions), strict=True):
        rows, column = drawn[pairs.direction[drawn] == direction], pairs.targets.index(Target(lane, index))
        # A NaN at each gap breaks the line there.
        gaps = np.flatnonzero(np.diff(pairs.chainage_km[rows]) > 3 * pairs.section_km) + 1
        chainage_km = np.insert(pairs.chainage_km[rows], gaps, np.nan)
        measured, predicted, low, high = (
            np.insert(values[rows, column], gaps, np.nan)
            for values in (pairs.measured, held_out.predicted, held_out.low, held_out.high)
        )
        axes.fill_between(
            chainage_km, low, high, color=SKY, alpha=0.4, linewidth=0, label="90% interval", rasterized=True
        )
        axes.plot(chainage_km, predicted, color=BLUE, linewidth=0.8, label="Predicted")
        axes.plot(chainage_km, measured, color="black", linewidth=0.6, label="Measured")
        if limit is not None:
            axes.axhline(limit, color=RED, linewidth=0.8, linestyle="--", label=f"Limit, {limit:g}")
        axes.set_title(f"Lane {lane}" + (f", direction {direction:g}" if direction else ""))
        axes.margins(x=0)
    figure.supxlabel("Chainage (km)", fontsize=9)
    figure.supylabel(axis_label(index), fontsize=9)
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper right", ncols=4)


def panel_rows(count: int) -> int:
    return -(-count // _PANELS_A_ROW)


def methods_compared(figure: Figure, r2: dict[str, dict[str, list[float]]], indices: tuple[str, ...]) -> None:
    """`r2` holds a value for each index, by setting and method."""
    rows = panel_rows(len(indices))
    panels = figure.subplots(rows, -(-len(indices) // rows), sharex=True, sharey=True, squeeze=False)
    for number, (axes, index) in enumerate(zip(panels.flat, indices, strict=False)):
        for (setting, methods), colour, shift in zip(r2.items(), (BLUE, ORANGE), (-0.2, 0.2), strict=True):
            values = np.nan_to_num([by_index[number] for by_index in methods.values()])
            places = np.arange(len(methods))
            bars = axes.barh(places + shift, values.clip(_LEAST_R2_DRAWN), 0.38, color=colour, label=setting)
            labels = [f"{value:z.2f}" if value > -100 else "< -100" for value in values]
            axes.bar_label(bars, labels, padding=2, fontsize=7)
            axes.set_yticks(places, list(methods))
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.set(title=column_title(index), xlim=(_LEAST_R2_DRAWN - 0.3, 1.1))
        axes.grid(axis="y", visible=False)
    for axes in panels.flat[len(indices) :]:
        axes.remove()
    panels[0, 0].invert_yaxis()
    figure.supxlabel("R² on held-out rows (1 is perfect; 0 is no better than the mean)", fontsize=9)
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper right", ncols=2)


def saved_against_missed(
    figure: Figure, pairs: PairedLanes, held_out: HeldOut, limits: dict[str, float]
) -> None:
    rows = panel_rows(len(pairs.indices))
    panels = figure.subplots(rows, -(-len(pairs.indices) // rows), sharey=True, squeeze=False)
    for number, (axes, index) in enumerate(zip(panels.flat, pairs.indices, strict=False)):
        span = np.nanquantile(pairs.measured[:, number :: len(pairs.indices)], [0.01, 0.99])
        tried = np.linspace(span[0], span[1], _LIMITS_TRIED)
        found = [screen(pairs, held_out, {index: limit}) for limit in tried]
        missed = [
            100 * one.missed_sections / one.failing_sections
            if one.failing_sections >= _FEWEST_FAILURES
            else np.nan
            for one in found
        ]
        axes.plot(tried, [one.saved_percent for one in found], color=BLUE, label="Lane-km saved")
        axes.plot(tried, missed, color=RED, linestyle="--", label="Failing sections missed")
        if index in limits:
            axes.axvline(limits[index], color=GREY, linewidth=0.8)
        axes.set(xlabel=f"Limit: {axis_label(index)}", ylim=(-2, 102))
    for axes in panels.flat[len(pairs.indices) :]:
        axes.remove()
    figure.supylabel("Share (%)", fontsize=9)
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper right", ncols=2)


def coloured_table(figure: Figure, values: Floats, rows: list[str], columns: list[str], form: str) -> None:
    """Signed values, each written in a cell that is shaded by it."""
    axes, greatest = figure.subplots(), np.abs(np.nan_to_num(values)).max() + 1e-9
    axes.pcolormesh(values, cmap="RdBu_r", vmin=-1.6 * greatest, vmax=1.6 * greatest, edgecolors="white")
    for row, column in np.argwhere(~np.isnan(values)):
        axes.text(
            column + 0.5, row + 0.5, format(values[row, column], form), ha="center", va="center", size=8
        )
    axes.set_xticks(np.arange(len(columns)) + 0.5, columns, size=8)
    axes.set_yticks(np.arange(len(rows)) + 0.5, rows)
    axes.invert_yaxis()
    axes.grid(visible=False)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
