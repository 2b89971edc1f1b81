"""The growth system: three rules over age, each a line in yearly load and starting IRI.

Its output is a rate in m/km a year. A pair's rise is linear in the rules' coefficients, and they cannot be
negative. So a curve never falls, and neither more traffic nor a rougher start ever lowers it.
"""

import numpy as np
from scipy.optimize import nnls

from pavecast.columns import Floats, Mask
from pavecast.fields import FIELDS
from pavecast.fuzzy.descriptor import Descriptor, Feed, Outcome
from pavecast.jobs.forecast.growth import rise_after, steps_covering
from pavecast_training.anfis.grid import Grid
from pavecast_training.growth.pairs import Pairs

RATE = "iri_growth_m_km_a_year"
# From strongest to weakest. Each is worth about that many sites on which the plain model holds exactly.
SHRINKAGES = (1000.0, 30.0, 1.0, 0.001)

_GRID = Grid("trimf", (3, 1, 1))
# In the plain model the rate is in proportion to IRI, but for this share, which is in proportion to load.
_LOAD_SHARE = 0.1
# The fit keeps at least this much of the plain model, so that no road stands still and load always counts.
_LEAST_PLAIN_SHARE = 0.1
_LEAST_RATE_M_KM_A_YEAR = 0.001
# Errors past this multiple of the median error count by their size, not their square.
_ROBUST_SCALE = 0.7
_REWEIGHTINGS = 8


class RateModel:
    """The least-squares problem of one surface. Coefficients are [rules * 3], on inputs scaled to mean 1."""

    def __init__(self, pairs: Pairs) -> None:
        self._pairs = pairs
        age_years, annual_esal = (pairs.earlier.inputs[name] for name in ("age_years", "annual_esal"))
        iri = pairs.earlier.iri_m_km
        later_age_years = age_years + pairs.horizon_years
        self._trained = {
            "age_years": (0.0, float(later_age_years.max())),
            "annual_esal": (float(annual_esal.min()), float(annual_esal.max())),
            "iri_m_km": (float(iri.min()), float(iri.max())),
        }
        # The last rule must rest on more than the few oldest roads.
        oldest_years = float(np.quantile(later_age_years, 0.99))
        self._held = self._trained | {
            "age_years": (0.0, oldest_years),
            "annual_esal": (0.0, max(float(annual_esal.max()), 1.0)),
        }
        self._premises = _GRID.premises(*_GRID.even_spacing(np.zeros(3), np.full(3, oldest_years)))
        self._mean_esal, self._mean_iri = max(float(annual_esal.mean()), 1.0), float(iri.mean())

        elapsed_years = pairs.horizon_years[:, None]
        first_ages, of_pair = np.unique(age_years, return_inverse=True)
        ages = np.minimum(first_ages[:, None] + steps_covering(elapsed_years), oldest_years)
        strengths = _GRID.fire(self._premises, ages.reshape(1, -1)).strengths.reshape(-1, *ages.shape)
        years_in_rule = np.hstack([rise_after(strength[of_pair], elapsed_years) for strength in strengths])
        terms = np.stack([annual_esal / self._mean_esal, (iri - iri.min()) / self._mean_iri, iri**0], axis=1)
        self.design: Floats = (years_in_rule[:, :, None] * terms[:, None]).reshape(pairs.size, -1)
        by_iri = 1 - _LOAD_SHARE
        self._plain = np.tile([_LOAD_SHARE, by_iri, by_iri * iri.min() / self._mean_iri], _GRID.rules)

    def fit(self, rows: Mask, shrinkage: float) -> Floats:
        """Robust least squares on some of the pairs, drawn towards the best multiple of the plain model."""
        design, rise = self.design[rows], self._pairs.rise_m_km[rows]
        weights = site_weights = self._pairs.site_weights()[rows]
        plain, size = self._plain, self._plain.size
        away_from_plain = np.eye(size) - np.outer(plain, plain) / (plain @ plain)
        penalty = away_from_plain * shrinkage / (site_weights.sum() * _GRID.rules)
        for _ in range(_REWEIGHTINGS):
            weighted = design.T * weights
            gram, moments = weighted @ design, weighted @ rise
            scale = plain @ gram @ plain
            least = plain * max(_LEAST_PLAIN_SHARE * (plain @ moments) / scale, _LEAST_RATE_M_KM_A_YEAR)
            root = np.linalg.cholesky(gram + scale * (penalty + 1e-10 * np.eye(size)))
            coefficients: Floats = least + nnls(root.T, np.linalg.solve(root, moments - gram @ least))[0]
            errors = np.abs(rise - design @ coefficients)
            weights = site_weights / np.hypot(1.0, errors / (_ROBUST_SCALE * np.median(errors) + 1e-6))
        return coefficients

    def descriptor(self, coefficients: Floats, surface: str) -> Descriptor:
        """The same system on raw inputs."""
        by_load, by_iri, constant = coefficients.reshape(_GRID.rules, -1).T
        by_load, by_iri = by_load / self._mean_esal, by_iri / self._mean_iri
        (_, most_esal), (least_iri, most_iri) = self._held["annual_esal"], self._held["iri_m_km"]
        lines = np.stack([np.zeros(_GRID.rules), by_load, by_iri, constant - by_iri * least_iri])
        fastest = float((np.array([0.0, most_esal, most_iri, 1.0]) @ lines).max())
        ranges = [*((name, low, high) for name, (low, high) in self._held.items()), (RATE, 0.0, fastest)]
        return Descriptor(
            system=_GRID.system(self._premises, lines, f"{surface}_growth", ranges),
            feeds=tuple(
                Feed(column=name, unit=FIELDS[name].unit, trained=self._trained[name], held=span)
                for name, span in self._held.items()
            ),
            outcome=Outcome(name=RATE, unit="m/km a year"),
        )
