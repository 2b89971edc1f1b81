"""Lets another index drive IRI's growth, where that lowers the error on unseen sites."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pavecast.bundles.card import ScoreRow, ScoreTable
from pavecast.wear import INDICES, IRI
from pavecast_training.growth.backtest import Backtest, ForecasterFit, across_sites
from pavecast_training.growth.fit import state_of
from pavecast_training.growth.scores import errors, headlines

_LEAST_SHARE_INFORMED, _LEAST_SITES = 0.25, 8
# A smaller gain comes and goes with the choice of folds.
_LEAST_GAIN = 0.005


class Informing(NamedTuple):
    """`driver` is the input that helped most, if any did."""

    driver: str | None
    rows: list[ScoreRow]


def try_other_indices(test: Backtest, method_with: Callable[[str], ForecasterFit], seed: int) -> Informing:
    """On the folds of IRI's own back-test, and the pairs whose start had that index measured."""
    series, rows, gains = test.series, list[ScoreRow](), {}
    for index in (x for x in INDICES.values() if x is not IRI and x.name in series.surveys):
        is_known = ~np.isnan(state_of(series.surveys, IRI, (index.as_input,)).inputs[index.as_input])
        informed = is_known[test.across_sites.earlier]
        if (
            informed.mean() < _LEAST_SHARE_INFORMED
            or np.unique(test.across_sites.site[informed]).size < _LEAST_SITES
        ):
            continue
        without, with_it = (
            next(iter(headlines(forecasts.where(informed)).values()))
            for forecasts in (test.across_sites, across_sites(series, method_with(index.as_input), seed))
        )
        before, after = errors(without)["mae_m_km"], errors(with_it)["mae_m_km"]
        gains[index.as_input] = 1 - after / max(before, 1e-9)
        rows.append(
            {
                "surface": test.surface,
                "index": index.name,
                "pairs": with_it.size,
                "mae_without_m_km": before,
                "mae_with_m_km": after,
            }
        )
    best = max(gains, key=gains.__getitem__, default=None)
    best = best if best and gains[best] >= _LEAST_GAIN else None
    return Informing(best, [row | {"used": name == best} for row, name in zip(rows, gains, strict=True)])


def informing_table(rows: list[ScoreRow]) -> ScoreTable:
    return ScoreTable(
        title="IRI forecast with another index",
        protocol="The same folds, over the pairs whose start had that index measured within four "
        f"years. The best is used where it lowers the error by {_LEAST_GAIN:.1%}. These scores made that "
        "choice, so they flatter it.",
        rows=rows,
    )
