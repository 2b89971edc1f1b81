"""Fits one surface's growth: chooses the shrinkage across sites, then calibrates the band."""

from typing import NamedTuple

import numpy as np

from pavecast.columns import Floats
from pavecast.fuzzy.descriptor import Descriptor
from pavecast.jobs.forecast.growth import GrowthCurve
from pavecast.jobs.forecast.part import Growth, growth_stem
from pavecast_training.export.fuzzy_graph import fuzzy_files
from pavecast_training.growth.calibration import calibrated
from pavecast_training.growth.pairs import Pairs
from pavecast_training.growth.rate import SHRINKAGES, RateModel
from pavecast_training.roughness.folds import fold_numbers


class SurfaceGrowth(NamedTuple):
    surface: str
    descriptor: Descriptor
    growth: Growth

    def files(self) -> dict[str, bytes]:
        return fuzzy_files(growth_stem(self.surface), self.descriptor)

    def as_served(self) -> GrowthCurve:
        return GrowthCurve(self.files(), self.surface, self.growth)


def fit_surface(pairs: Pairs, surface: str, seed: int) -> SurfaceGrowth:
    model = RateModel(pairs)
    folds = fold_numbers(pairs.sites, seed)
    held_out_rises = np.empty((len(SHRINKAGES), pairs.size))
    for fold in np.unique(folds):
        unseen = folds == fold
        for rises, shrinkage in zip(held_out_rises, SHRINKAGES, strict=True):
            rises[unseen] = model.design[unseen] @ model.fit(~unseen, shrinkage)
    chosen = _plainest_of_the_best(pairs, held_out_rises)
    coefficients = model.fit(np.ones(pairs.size, np.bool_), SHRINKAGES[chosen])
    growth = calibrated(pairs, pairs.earlier.iri_m_km + held_out_rises[chosen])
    return SurfaceGrowth(surface, model.descriptor(coefficients, surface), growth)


def _plainest_of_the_best(pairs: Pairs, held_out_rises: Floats) -> int:
    """The first candidate whose error, site by site, is within two standard errors of the least."""
    _, sites = np.unique(pairs.sites, return_inverse=True)
    errors = np.abs(held_out_rises - pairs.rise_m_km) * pairs.site_weights()
    by_site = np.array([np.bincount(sites, candidate) for candidate in errors])
    excess = by_site - by_site[by_site.mean(axis=1).argmin()]
    standard_errors = excess.std(axis=1, ddof=1) / np.sqrt(excess.shape[1])
    return int((excess.mean(axis=1) <= 2 * standard_errors).argmax())
