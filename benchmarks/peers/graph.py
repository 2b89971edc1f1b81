"""One of Pavecast's ONNX files, opened as Pavecast opens it. Peers give its results and do nothing more."""

from pathlib import Path
from typing import Any

import onnxruntime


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
        return dict(zip(self.outputs, self._session.run(self.outputs, columns), strict=True))
