"""Timing, and printing what was timed."""

import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

Row = dict[str, str]
Rows = Iterator[Row]


def median_seconds(work: Callable[[], object], budget_s: float = 1.0) -> float:
    """Repeat until the budget is spent. The first run warms up, and counts only if it alone spends it."""
    times: list[float] = []
    while sum(times) < budget_s:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:] or times)


def in_turn(*measures: Callable[[], Any], rounds: int = 7) -> list[Any]:
    """Each one's median. They take turns, so that a machine whose speed wanders slows all alike."""
    return list(np.median([[measure() for measure in measures] for _ in range(rounds)], axis=0))


def figure(value: float, unit: str = "") -> str:
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f} {unit}".strip() if rounded >= 100 else f"{rounded:g} {unit}".strip()


def duration(seconds: float) -> str:
    return figure(seconds, "s") if seconds >= 0.1 else figure(seconds * 1000, "ms")


def against(work: str, ours: str, other: str, ratio: float, target: float | None) -> Row:
    """`ratio` is above 1 where we are ahead."""
    verdict = "" if target is None else f"{target:g}x: {'met' if ratio >= target else 'missed'}"
    return {"Work": work, "Pavecast": ours, "Against": other, "Ratio": f"{ratio:.2f}x", "Target": verdict}


def markdown(rows: list[Row]) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(list(row.values()) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
