"""Sets the spread of later surveys about a forecast, and the part of it that a network shares."""

import numpy as np
from scipy.optimize import minimize

from pavecast.columns import Codes, Floats
from pavecast.jobs.forecast.part import SharedError, UsualWear
from pavecast.jobs.forecast.spread import BORROWED_SHARED_ERROR, horizon_terms, spread_terms
from pavecast.jobs.forecast.state import State
from pavecast_training.growth.series import Pairs, Series

_TAIL = 0.05
_NARROWEST = 0.005
# A band widens as about this power of time, and never narrows.
_USUAL_POWER, _POWERS = 0.55, (0.15, 1.0)
_MOST_A_LATE_YEAR = 0.06
# The precision of the prior on each standardised weight.
_PRIOR = 15.0
_LEAST_SITES_AT_A_HORIZON = 5
# The borrowed error of a year's survey counts as this many years of the table's own.
_BORROWED_YEARS = 2
# However many the sections, the coming years' weather and upkeep will not be those of the past.
_LEAST_RISE_SHARE = 0.15


def spread_weights(
    series: Series, state: State, pairs: Pairs, held_out_wear: Floats
) -> list[tuple[float, ...]]:
    """For the low and the high side, from forecasts of sites that the rate was not fitted to."""
    start = state.take(pairs.earlier)
    errors = np.log(series.wear[pairs.later] / held_out_wear)
    by_horizon = horizon_terms(pairs.horizon_years, np.log(held_out_wear / start.past.level_wear))
    terms = np.vstack([spread_terms(start.past, start.inputs["age_years"]), *by_horizon])
    shares, sites = series.pair_weights(pairs), series.site_count(pairs)
    evidence = series.evidence(pairs)
    # Quantiles from a few sites come out too narrow for the next site.
    tail = _TAIL * sites / (sites + 3)
    # Only the high side may widen with the rise: a heavier load must not lower the low edge.
    sides = ((-errors, 0.0), (errors, 1.5))
    return [
        _side(terms, distances, shares, evidence, tail, most_by_rise) for distances, most_by_rise in sides
    ]


def _side(
    terms: Floats, distances: Floats, shares: Floats, evidence: float, tail: float, most_by_rise: float
) -> tuple[float, ...]:
    """A log-linear model of the mean distance on this side, then scaled to leave `tail` outside."""
    mean, sd = terms.mean(axis=1), np.maximum(terms.std(axis=1), 0.05)
    mean[0], sd[0] = 0.0, 1.0
    centre, precision = np.zeros(len(terms)), np.full(len(terms), _PRIOR / evidence)
    centre[-2], precision[0] = _USUAL_POWER * sd[-2], 0.0
    weights = centre
    if (own := distances > 0).any():
        x, weight = (terms[:, own] - mean[:, None]) / sd[:, None], shares[own] / shares[own].sum()
        relative = distances[own] / (weight @ distances[own])

        def loss(weights: Floats) -> tuple[float, Floats]:
            logs, pull = weights @ x, precision * (weights - centre)
            ratios = relative * np.exp(-logs)
            return weight @ (logs + ratios) + pull @ (weights - centre) / 2, x @ (
                weight * (1 - ratios)
            ) + pull

        bounds = [(-3.0, 3.0)] * (len(terms) - 3) + [(0.0, _MOST_A_LATE_YEAR * sd[-3])]
        bounds += [(_POWERS[0] * sd[-2], _POWERS[1] * sd[-2]), (0.0, most_by_rise * sd[-1])]
        weights = minimize(loss, centre, jac=True, bounds=bounds, method="L-BFGS-B").x
    weights = weights / sd
    weights[0] -= weights @ mean
    factor = np.quantile(distances / np.exp(weights @ terms), 1 - tail, weights=shares, method="inverted_cdf")
    weights[0] += np.log(max(float(factor), _NARROWEST))
    return tuple(weights.tolist())


def shared_error(series: Series, pairs: Pairs, start_wear: Floats, forecast_wear: Floats) -> SharedError:
    """From how the errors of one pair of survey years agree, between sites and within them.

    The calendar only says which errors to compare here. No forecast depends on it.
    """
    errors, rises = np.log(series.wear[pairs.later] / forecast_wear), np.log(forecast_wear / start_wear)
    site = series.site[pairs.earlier]
    by_site = np.bincount(site, errors - errors.mean())
    rate_doubt = float(np.sqrt(by_site @ by_site) / max(rises.sum(), 1e-9))
    rise_share = min(float(np.hypot(_LEAST_RISE_SHARE, rate_doubt)), 1.0)

    years = np.where(series.dated, series.year, -np.rint(series.clock_years))
    cell = _numbered(years[pairs.earlier] * 10_000 + years[pairs.later])
    patch = _numbered(cell * (site.max() + 1) + site)
    cell_of_patch = np.zeros(patch.max() + 1, np.intp)
    cell_of_patch[patch] = cell
    means, sites = np.bincount(patch, errors) / np.bincount(patch), np.bincount(cell_of_patch)
    # The mean product of two sites' errors is the variance that they share.
    products = np.square(np.bincount(cell_of_patch, means)) - np.bincount(cell_of_patch, np.square(means))
    own_variance = max(float(products.sum() / max(float(sites @ (sites - 1)), 1)), 0.0)
    own_years = max(np.unique(years[series.dated]).size - 2, 0)
    variance = own_variance * own_years + BORROWED_SHARED_ERROR.survey_sd**2 * _BORROWED_YEARS

    local = errors - (np.bincount(cell, errors) / np.bincount(cell) * (sites > 2))[cell]
    design_effect = float(np.square(np.bincount(patch, local)).sum() / max(local @ local, 1e-12))
    return SharedError(
        survey_sd=(variance / (own_years + _BORROWED_YEARS)) ** 0.5,
        rise_share=rise_share,
        design_effect=max(design_effect, 1.0),
    )


def usual_wear(readings: Floats) -> UsualWear:
    low, median, high = np.quantile(readings, (_TAIL, 0.5, 1 - _TAIL)).tolist()
    return UsualWear(wear=median, below=np.log(median / low), above=np.log(high / median))


def trained_horizon_years(series: Series, pairs: Pairs) -> float:
    """The longest horizon that a tenth of the sites reach. Surveys a few days short still count a year."""
    longest, sites = np.zeros(series.site.max() + 1), series.site_count(pairs)
    np.maximum.at(longest, series.site[pairs.earlier], pairs.horizon_years)
    return round(float(np.sort(longest)[-max(sites // 10, min(_LEAST_SITES_AT_A_HORIZON, sites))]), 1)


def _numbered(keys: Floats | Codes) -> Codes:
    return np.unique(keys, return_inverse=True)[1]
