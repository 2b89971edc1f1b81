"""The ways of holding rows out. Each gives every row its fold's number."""

import numpy as np

from pavecast.columns import Codes
from pavecast_training.lanes.pairing import PairedLanes
from pavecast_training.lanes.places import places_of

FOLDS = 5


def stretch_folds(pairs: PairedLanes, count: int = FOLDS) -> Codes:
    """Cut each road into contiguous stretches of equally many rows, both directions together."""
    folds = np.empty(pairs.size, np.intp)
    for road in np.unique(pairs.road):
        chainage_km = pairs.chainage_km[pairs.road == road]
        rank = np.searchsorted(np.sort(chainage_km), chainage_km)
        folds[pairs.road == road] = (rank * count // len(rank) + road) % count
    return folds


def shuffled_places(pairs: PairedLanes, seed: int) -> Codes:
    """A random rank for each place. Repeat surveys of a place share one, so they cannot leak."""
    place = np.unique(places_of(pairs), return_inverse=True)[1]
    return np.random.default_rng(seed).permutation(place.max() + 1)[place]


def random_folds(pairs: PairedLanes, seed: int) -> Codes:
    return shuffled_places(pairs, seed) % FOLDS


def road_folds(pairs: PairedLanes) -> Codes:
    return np.unique(pairs.road, return_inverse=True)[1] % FOLDS
