"""A grid partition: one rule for each combination of the inputs' memberships.

Rows run along the last axis throughout: `x` is [inputs, rows]. `premises` is [parameters, memberships], with
all the inputs' memberships side by side. `consequents` is [terms, rules]: a slope on each input if the
output is linear, and then the constant.
"""

from collections.abc import Sequence
from itertools import pairwise, product
from math import prod
from typing import NamedTuple

import numpy as np

from pavecast.columns import Floats
from pavecast.fuzzy.system import Consequent, Membership, Rule, Shape, SugenoSystem, Variable
from pavecast_training.anfis.memberships import SHAPES

# Rules that together fire less than this leave the output to rounding error.
_LEAST_FIRING = 1e-30
_LEVELS = {
    2: ("low", "high"),
    3: ("low", "medium", "high"),
    4: ("very low", "low", "high", "very high"),
    5: ("very low", "low", "medium", "high", "very high"),
}


class NoRuleFiresError(ArithmeticError):
    """The memberships leave a row uncovered."""


class Firing(NamedTuple):
    """`shares` are the degrees and `strengths` the rules' strengths, both normalised."""

    shares: Floats
    strengths: Floats
    log_slopes: Sequence[Floats]


class Grid:
    """An input with a count of 1 has no memberships, and acts through linear consequents alone."""

    def __init__(self, shape: Shape, counts: Sequence[int]) -> None:
        self.shape, self.counts, self.rules = shape, tuple(counts), prod(counts)
        self.family = SHAPES[shape]
        sizes = [count if count > 1 else 0 for count in counts]
        self.spans = [slice(*ends) for ends in pairwise(np.cumsum([0, *sizes]).tolist())]
        self.input_of = np.repeat(np.arange(len(sizes)), sizes)
        # The last input varies fastest, as in MATLAB.
        self._terms = np.array(list(product(*(range(1, size + 1) if size else [0] for size in sizes))))
        numbers = np.array([number for size in sizes for number in range(1, size + 1)], np.intp)
        self._in_rule = (self._terms.T[self.input_of] == numbers[:, None]).astype(np.float64)
        self._same_input = (self.input_of[:, None] == self.input_of).astype(np.float64)
        self._partitioned = [span for span in self.spans if span.stop > span.start]

    def even_spacing(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """Each membership's centre and half-width, spread evenly over its input's range."""
        places = np.arange(self.input_of.size) - np.array([span.start for span in self.spans])[self.input_of]
        spacing = (high - low)[self.input_of] / (np.array(self.counts)[self.input_of] - 1)
        return low[self.input_of] + places * spacing, spacing / 2

    def premises(self, centres: Floats, half_widths: Floats) -> Floats:
        return np.array(self.family.start(centres, half_widths))

    def fire(self, premises: Floats, x: Floats) -> Firing:
        degrees, log_slopes = self.family.evaluate(x[self.input_of], *premises[:, :, None])
        if not self._partitioned:
            return Firing(degrees, np.ones((1, x.shape[1])), log_slopes)
        totals = self._same_input @ degrees
        if not totals.min() > _LEAST_FIRING:
            raise NoRuleFiresError
        shares = degrees / totals
        strengths = shares[self._partitioned[0]]
        for span in self._partitioned[1:]:
            strengths = (strengths[:, None] * shares[span]).reshape(-1, x.shape[1])
        return Firing(shares, strengths, log_slopes)

    def premise_gradient(self, firing: Firing, rule_outputs: Floats, output: Floats, pull: Floats) -> Floats:
        """The gradient of a loss whose derivative with respect to each row's output is `pull`."""
        by_log_degree = self._by_log_degree(firing, rule_outputs, output)
        by_log_degree *= pull
        return np.array([np.vecdot(slopes, by_log_degree) for slopes in firing.log_slopes])

    def premise_slopes(self, firing: Firing, rule_outputs: Floats, output: Floats) -> list[Floats]:
        """The derivative of each row's output: for each parameter, [memberships, rows]."""
        by_log_degree = self._by_log_degree(firing, rule_outputs, output)
        return [slopes * by_log_degree for slopes in firing.log_slopes]

    def _by_log_degree(self, firing: Firing, rule_outputs: Floats, output: Floats) -> Floats:
        slopes: Floats = self._in_rule @ (firing.strengths * (rule_outputs - output))
        return slopes

    def covers(self, premises: Floats, low: Floats, high: Floats) -> bool:
        """Whether some rule fires everywhere between `low` and `high`."""
        # A gap between shapes with corners always holds a corner; other shapes fade smoothly.
        corners = np.broadcast_to(premises.ravel(), (low.size, premises.size))
        probes = np.hstack([np.linspace(low, high, 200, axis=1), corners.clip(low[:, None], high[:, None])])
        try:
            self.fire(premises, probes)
        except NoRuleFiresError:
            return False
        return True

    def system(
        self,
        premises: Floats,
        consequents: Floats,
        name: str,
        ranges: Sequence[tuple[str, float, float]],
    ) -> SugenoSystem:
        """`ranges` holds the name, least and greatest value of each input, and then of the output."""
        *inputs, (output_name, output_low, output_high) = ranges
        return SugenoSystem(
            name=name,
            inputs=tuple(
                Variable(name=label, low=low, high=high, memberships=self._memberships(premises[:, span]))
                for (label, low, high), span in zip(inputs, self.spans, strict=True)
            ),
            output_name=output_name,
            output_low=output_low,
            output_high=output_high,
            consequents=tuple(
                Consequent(name=f"rule{number}", coefficients=line)
                for number, line in enumerate(consequents.T.tolist(), 1)
            ),
            rules=tuple(
                Rule(terms=terms, consequent=number) for number, terms in enumerate(self._terms.tolist(), 1)
            ),
        )

    def _memberships(self, premises: Floats) -> tuple[Membership, ...]:
        count = premises.shape[1]
        names = _LEVELS.get(count) or [f"level {number}" for number in range(1, count + 1)]
        return tuple(
            Membership(name=name, shape=self.shape, parameters=parameters)
            for name, parameters in zip(names, premises.T.tolist(), strict=True)
        )
