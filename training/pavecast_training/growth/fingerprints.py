"""Lets a model recognise the surveys that it learned from, without holding them: a Bloom filter."""

import zlib
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from pavecast.columns import Mask
from pavecast.fields import DAYS_A_YEAR
from pavecast_training.growth.series import Series

SUFFIX = "-surveys.bloom"
# One survey in 50 that is new passes for a known one.
_BITS_A_SURVEY, _HASHES = 8, 5
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], np.uint64)


def fingerprints(every: Sequence[Series]) -> bytes:
    hashes = np.concatenate([_hashes(series) for series in every], axis=1)
    bits = np.zeros(_BITS_A_SURVEY * max(hashes.shape[1], 8), np.bool_)
    bits[hashes % np.uint64(bits.size)] = True
    return np.packbits(bits).tobytes()


def were_learned(series: Series, files: Mapping[str, bytes]) -> Mask | None:
    """For each survey. None if the bundle does not say."""
    filters = [
        np.unpackbits(np.frombuffer(x, np.uint8)) for name, x in files.items() if name.endswith(SUFFIX)
    ]
    found = [bits[_hashes(series) % np.uint64(bits.size)].all(axis=0) for bits in filters]
    return np.asarray(np.any(found, axis=0)) if found else None


def _hashes(series: Series) -> NDArray[np.uint64]:
    """[hashes, surveys], of the id, the day and the reading."""
    ids = series.surveys.label("id")
    parts = [
        np.array([zlib.crc32(name.encode()) for name in ids.names], np.int64)[ids.codes],
        np.rint(series.clock_years * DAYS_A_YEAR),
        # The odd half-step keeps readings with three decimals away from the edges of rounding.
        np.floor(series.surveys.number(series.index.name) * 100 + 0.45),
    ]
    key = _MIXERS @ np.array(parts).astype(np.int64).view(np.uint64)
    mixed: NDArray[np.uint64] = (key ^ key >> np.uint64(31)) * (
        _MIXERS[0] * np.arange(1, 2 * _HASHES, 2, dtype=np.uint64)
    )[:, None]
    return mixed >> np.uint64(24)
