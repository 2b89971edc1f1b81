"""Which of several models forecasts the same surveys better, and how sure that is."""

from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np
from scipy.stats import t as student

from pavecast.bundles.card import ScoreRow, ScoreTable
from pavecast.wear import Index
from pavecast_training.growth.backtest import Backtest, Forecasts
from pavecast_training.growth.scores import coverage_percent, errors

# A column that numbers the table's rows, so that each model's pairs can be matched.
ROW = "backtest.row"
_LEAST_SITES = 3


def comparison(
    tests: Mapping[str, Sequence[Backtest]], index: Index, since: int | None
) -> tuple[ScoreTable, str] | None:
    """`tests` are by model. With `since`, only the forward pairs count. Gives the table and the verdict."""
    keyed = {name: found for name, own in tests.items() if (found := _keyed(own, index, since))}
    if len(keyed) < 2 or not (shared := reduce(np.intersect1d, [keys for keys, _ in keyed.values()])).size:
        return None
    places = {name: keys.argsort()[np.sort(keys).searchsorted(shared)] for name, (keys, _) in keyed.items()}
    forecasts = {name: own.take(places[name]) for name, (_, own) in keyed.items()}
    misses = {
        name: np.abs(one.median_wear - one.later_wear) * abs(index.step) for name, one in forecasts.items()
    }
    best, *others = sorted(misses, key=lambda name: misses[name].mean())
    site = np.unique(forecasts[best].site, return_inverse=True)[1]
    sites, rows, sure = int(site.max()) + 1, list[ScoreRow](), []
    for name in (best, *others):
        row: ScoreRow = {"model": name, "pairs": shared.size, "sites": sites, **errors(forecasts[name])}
        row["coverage_percent"] = coverage_percent(forecasts[name])
        if name != best:
            excess = misses[name] - misses[best]
            # Neighbours err together, so the sites are the sample.
            by_site = np.bincount(site, excess - excess.mean())
            error = np.sqrt(by_site @ by_site * sites / max(sites - 1, 1)) / excess.size
            reach = float(student.ppf(0.95, sites - 1) * error) if sites >= _LEAST_SITES else None
            row[f"mae_over_best_{index.unit_suffix}"] = round(float(excess.mean()), 4)
            for end, sign in (("low", -1), ("high", 1)):
                row[end] = None if reach is None else round(float(excess.mean()) + sign * reach, 4)
            sure.append(reach is not None and excess.mean() > reach)
        rows.append(row)
    surveys = f"surveys from {since} on" if since else "these surveys"
    close = [name for name, is_sure in zip(others, sure, strict=True) if not is_sure]
    verdict = (
        f"For {index.title}, {surveys} cannot tell {best} from {' or '.join(close)}."
        if close
        else f"For {index.title}, {best} is the better on {surveys}."
    )
    protocol = (
        "On the pairs that every model forecast. Low and high end the 90% interval of a model's excess over "
        f"the best, from how it varies between sites; it does not allow for a year's survey error. {verdict}"
    )
    return ScoreTable(title=f"Models compared on {index.title}", protocol=protocol, rows=rows), verdict


def _keyed(tests: Sequence[Backtest], index: Index, since: int | None) -> tuple[np.ndarray, Forecasts] | None:
    parts = [
        (x.series, own)
        for x in tests
        if x.series.index is index and (own := x.forward if since else x.across_sites)
    ]
    if not parts:
        return None
    rows = [(series.surveys.number(ROW).astype(np.int64), own) for series, own in parts]
    keys = np.concatenate([row[own.earlier] << 32 | row[own.later] for row, own in rows])
    return keys, Forecasts.joined([own for _, own in parts])
