"""Sums of expected values over sections, each with a 90% range.

Part of a section's error is shared by the whole network, and does not cancel. Its effect on a total is found
by adding up again with every section that much rougher. The rest cancels, though slowly, as neighbours err
together. The two parts are independent.
"""

from typing import NamedTuple

import numpy as np

from pavecast.columns import Codes, Floats
from pavecast.jobs.forecast.distribution import Z_90


class Ranged(NamedTuple):
    """Each is [groups, weightings, years]."""

    expected: Floats
    low: Floats
    high: Floats


class Weights:
    """Some sections, each in one of `group_count` groups. `weights` is [weightings, sections]."""

    def __init__(self, groups: Codes, group_count: int, weights: Floats) -> None:
        self.groups, self.group_count, self.weights = groups, group_count, weights

    def summed(self, values: Floats, power: int = 1) -> Floats:
        """[sections, years] to [groups, weightings, years], with the weights to that power."""
        weights = self.weights**power
        if self.group_count == 1:
            whole: Floats = (weights @ values)[None]
            return whole
        years = values.shape[1]
        cells = (self.groups[:, None] * years + np.arange(years)).ravel()
        sums = [
            np.bincount(cells, (values * one[:, None]).ravel(), self.group_count * years) for one in weights
        ]
        return np.stack([one.reshape(-1, years) for one in sums], axis=1).astype(np.float64)


class Total:
    """One quantity. It holds sums only, so sections may be added in any order and batches."""

    def __init__(self) -> None:
        self._sums: Floats | None = None

    def add(self, weights: Weights, expected: Floats, if_rougher: Floats, variance: Floats) -> None:
        """`if_rougher` is the expected value with the shared error at the high end of its 90% range."""
        sums = np.array([weights.summed(expected), weights.summed(if_rougher), weights.summed(variance, 2)])
        if self._sums is not None:
            sums[:, : self._sums.shape[1]] += self._sums
        self._sums = sums

    def add_share(self, weights: Weights, probability: Floats, if_rougher: Floats) -> None:
        """For a state that each section is in or not."""
        self.add(weights, probability, if_rougher, np.abs(probability * (1 - probability)))

    def expected(self, pooled: bool) -> Floats:
        assert self._sums is not None
        sums: Floats = self._sums[0].sum(axis=0, keepdims=True) if pooled else self._sums[0]
        return sums

    def ranged(self, section_counts: Floats, design_effects: Floats, pooled: bool = False) -> Ranged:
        """For each group, given its sections and their mean design effect; or `pooled`, for all together."""
        assert self._sums is not None
        expected, if_rougher, variance = self._sums.sum(axis=1, keepdims=True) if pooled else self._sums
        # One section has no neighbours to err with, and many have the whole design effect.
        counts = np.maximum(section_counts, 1)
        inflation = counts * design_effects / (counts + design_effects - 1)
        reach = np.hypot(if_rougher - expected, Z_90 * np.sqrt(variance * inflation[:, None, None]))
        return Ranged(expected, np.maximum(expected - reach, 0.0), expected + reach)
