"""Runs one of a bundle's fuzzy systems on raw columns."""

from collections.abc import Mapping

import numpy as np

from pavecast.bundles.runtime import Graph
from pavecast.columns import Floats, Mask
from pavecast.fuzzy.descriptor import Descriptor, descriptor_file, graph_file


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
