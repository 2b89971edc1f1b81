"""The look that all report charts share."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, _, SKY, GREY = COLOURS = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
    "#666666",
)
PAGE_WIDTH_IN = 9.0

_STYLE: Any = {
    "axes.prop_cycle": f"cycler('color', {list(COLOURS)})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8a939b",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "grid.color": "#e6e9ec",
    "font.size": 9,
    "legend.frameon": False,
    "svg.fonttype": "none",
    # Without a fixed salt, ids are random and the same seed would give another report.
    "svg.hashsalt": "pavecast",
    # A road or surface named with dollar signs is not a formula.
    "text.parse_math": False,
}


@contextmanager
def styled_figure(height_in: float) -> Iterator[Figure]:
    with mpl.rc_context(_STYLE):
        yield Figure(figsize=(PAGE_WIDTH_IN, height_in), layout="constrained")


def inline_svg(figure: Figure) -> str:
    """Artists marked `rasterized=True` become embedded pictures, which keeps big scatter plots small."""
    buffer = io.StringIO()
    figure.savefig(
        buffer, format="svg", dpi=130, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
    )
    svg = buffer.getvalue()
    return re.sub(r"\n\s*", " ", svg[svg.index("<svg") :])
