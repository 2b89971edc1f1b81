"""One of Pavecast's ONNX files, opened as Pavecast opens it. Peers give its results and do nothing more."""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

SURFACES = ("ac", "chip_seal")


def opened(path: Path | str) -> "Graph | BySurface":
    return BySurface(Path(path)) if Path(path).is_dir() else Graph(Path(path))


class BySurface:
    """A bundle's folder: each row goes to its surface's graph."""

    def __init__(self, folder: Path) -> None:
        self._graphs = [Graph(folder / f"{surface}.onnx") for surface in SURFACES]
        self.inputs, self.outputs = ["surface", *self._graphs[0].inputs], self._graphs[0].outputs

    def run(self, columns: dict[str, Any]) -> dict[str, Any]:
        surface = columns["surface"]
        results = {name: np.empty(surface.shape) for name in self.outputs}
        for number, graph in enumerate(self._graphs):
            if (rows := np.flatnonzero(surface == number)).size:
                for name, values in graph.run({name: columns[name][rows] for name in graph.inputs}).items():
                    results[name][rows] = values
        return results


class Graph:
    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        self.inputs = [value.name for value in self._session.get_inputs()]
        self.outputs = [
            value.name for value in self._session.get_outputs() if value.name.startswith("predicted")
        ]

    def run(self, columns: dict[str, Any]) -> dict[str, Any]:
        if not self.outputs:
            return {"predicted_iri_m_km": self._ten_years(columns)}
        return dict(zip(self.outputs, self._session.run(self.outputs, columns), strict=True))

    def _ten_years(self, columns: dict[str, Any]) -> Any:
        """A growth graph gives a rate, which has to be added up. The median alone comes of it."""
        curve, first_age = [columns["iri_m_km"]], columns["age_years"]
        for start, years in ((0, 1), (1, 1), (2, 2), (4, 2), (6, 2), (8, 2)):
            now = columns | {"iri_m_km": curve[-1], "age_years": first_age + (start + years / 2)}
            (rate,) = self._session.run(["iri_growth_m_km_a_year"], now)
            curve += [now["iri_m_km"] + rate * year for year in range(1, years + 1)]
        return np.stack(curve, axis=1)
