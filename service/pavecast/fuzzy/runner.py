"""Runs one of a bundle's fuzzy systems on raw columns."""

from collections.abc import Mapping

import numpy as np

from pavecast.bundles.runtime import Graph
from pavecast.columns import Floats, Mask
from pavecast.fuzzy.descriptor import (
    RULE_STRENGTHS,
    Descriptor,
    degrees_name,
    descriptor_file,
    graph_file,
    system_input_name,
)
from pavecast.fuzzy.system import SugenoSystem

_POINTS_A_CURVE = 101


class FuzzyRunner:
    """The descriptor and the graph that `files` holds under one stem."""

    def __init__(self, files: Mapping[str, bytes], stem: str) -> None:
        self.descriptor = Descriptor.model_validate_json(files[descriptor_file(stem)])
        self.graph = Graph(files[graph_file(stem)])
        self.columns = self.descriptor.columns
        self._results = self.descriptor.outcome.names
        self._trained = [(feed.column, *feed.trained) for feed in self.descriptor.feeds if feed.trained]

    def run(self, columns: Mapping[str, Floats]) -> list[Floats]:
        """The result, then its low and high ends if it has an interval. NaN is where no rule fires."""
        return self.graph.run({name: columns[name] for name in self.columns}, self._results)

    def extrapolated(self, columns: Mapping[str, Floats]) -> Mask:
        outside = np.zeros(columns[self.columns[0]].size, np.bool_)
        for name, low, high in self._trained:
            outside |= columns[name] < low
            outside |= columns[name] > high
        return outside

    def sweep(self, place: int) -> Floats:
        """Raw values across the input at `place`, evenly spaced as the system sees them."""
        feed, variable = self.descriptor.feeds[place], self.descriptor.system.inputs[place]
        seen = np.linspace(variable.low, variable.high, _POINTS_A_CURVE)
        return np.sort(((np.exp(seen) if feed.log else seen) - feed.offset) / feed.scale)

    def degrees(self, place: int, raw: Floats) -> Floats:
        """The memberships of the input at `place`, [memberships, values]."""
        if not self.descriptor.system.inputs[place].memberships:
            return np.empty((0, raw.size))
        return self.graph.run(dict.fromkeys(self.columns, raw), [degrees_name(place + 1)])[0]

    def rules(self, columns: Mapping[str, Floats]) -> tuple[Floats, Floats]:
        """Each rule's share of the firing, and its output in the result's unit; both [rules, rows]."""
        system, outcome = self.descriptor.system, self.descriptor.outcome
        wanted = [RULE_STRENGTHS, *map(system_input_name, range(1, len(system.inputs) + 1))]
        strengths, *inputs = self.graph.run({name: columns[name] for name in self.columns}, wanted)
        outputs = rule_lines(system) @ np.array([*inputs, np.ones_like(inputs[0])])
        shares = np.broadcast_to(strengths / strengths.sum(axis=0), outputs.shape)
        return shares, outcome.scale * (np.exp(outputs) if outcome.exp else outputs)

    def unbounded(self, columns: Mapping[str, Floats]) -> Floats:
        """The result before it is clipped to the outcome's `bounds`, from the rules' own outputs."""
        shares, outputs = self.rules(columns)
        result: Floats = (shares * outputs).sum(axis=0).clip(*self.descriptor.outcome.held or (None, np.inf))
        for feed in self.descriptor.feeds:
            if feed.slope_above and feed.held:
                result += feed.slope_above * np.maximum(columns[feed.column] - feed.held[1], 0.0)
        return result


def rule_lines(system: SugenoSystem) -> Floats:
    """For each rule, a slope on each input and then the constant."""
    lines = np.zeros((len(system.rules), len(system.inputs) + 1))
    for line, rule in zip(lines, system.rules, strict=True):
        coefficients = system.consequents[rule.consequent - 1].coefficients
        line[-len(coefficients) :] = coefficients
    return lines
