"""Sets the 90% band at each horizon, from errors on sites that the rate was not fitted to."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import isotonic_regression

from pavecast.columns import Floats, Mask
from pavecast.fields import MAX_FORECAST_YEARS
from pavecast.jobs.forecast.part import Growth
from pavecast_training.growth.pairs import Pairs

_TAIL = 0.05
_GROUP_ENDS_YEARS = (1.5, 3.0, 5.0, 7.0, 10.0, 15.0, np.inf)
_LEAST_PAIRS_A_GROUP = 60
_LEAST_SITES_A_GROUP = 20
_LEAST_SITES_AT_A_HORIZON = 5
# A band opens on the day after the survey.
_FIRST_HORIZON_YEARS = 0.002


def calibrated(pairs: Pairs, held_out_iri_m_km: Floats) -> Growth:
    ratios = pairs.later_iri_m_km / held_out_iri_m_km
    measured = []
    for rows in _horizon_groups(pairs):
        group = pairs.where(rows)
        # Quantiles from a few sites come out too narrow for the next site.
        tail = _TAIL * group.site_count / (group.site_count + 3)
        # Pairs of one site repeat each other in part: they count for more than one, and less than all.
        weights = np.sqrt(group.site_weights())
        low, high = np.quantile(ratios[rows], (tail, 1 - tail), weights=weights, method="inverted_cdf")
        measured.append((np.median(group.horizon_years), 1 / low, high, group.site_count))
    horizons, low_divisors, high_factors, sites = np.array(measured).T

    # Past the data the band opens with the root of time, as a random walk does.
    doublings = 2.0 ** np.arange(1, np.ceil(np.log2(2 * MAX_FORECAST_YEARS / horizons[-1])) + 1)

    def widening(factors: Floats) -> tuple[float, ...]:
        spreads = np.maximum(isotonic_regression(factors, weights=sites).x - 1, 0.0)
        return tuple((1 + np.hstack([spreads[0], spreads, spreads[-1] * np.sqrt(doublings)])).tolist())

    return Growth(
        trained_horizon_years=_trained_horizon_years(pairs),
        horizons_years=(_FIRST_HORIZON_YEARS, *horizons.tolist(), *(horizons[-1] * doublings).tolist()),
        low_divisors=widening(low_divisors),
        high_factors=widening(high_factors),
    )


def _horizon_groups(pairs: Pairs) -> Iterator[Mask]:
    """From short horizons to long. A group grows until it, and all that is left, are large enough."""

    def is_enough(rows: Mask) -> bool:
        least_sites = min(_LEAST_SITES_A_GROUP, pairs.site_count // 2)
        return bool(rows.sum() >= _LEAST_PAIRS_A_GROUP and np.unique(pairs.sites[rows]).size >= least_sites)

    left = np.ones(pairs.size, np.bool_)
    for end_years in _GROUP_ENDS_YEARS:
        longer = pairs.horizon_years > end_years
        if is_enough(left & ~longer) and is_enough(longer):
            yield left & ~longer
            left = longer
    yield left


def _trained_horizon_years(pairs: Pairs) -> float:
    """The longest horizon that a tenth of the sites reach. Surveys a few days short still count a year."""
    longest = np.zeros(pairs.sites.max() + 1)
    np.maximum.at(longest, pairs.sites, pairs.horizon_years)
    reaching = max(pairs.site_count // 10, min(_LEAST_SITES_AT_A_HORIZON, pairs.site_count))
    return round(float(np.sort(longest)[-reaching]), 1)
