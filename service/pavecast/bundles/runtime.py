"""Runs ONNX graphs. No other module imports onnxruntime."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

# The runtime reads this once, at import, and would otherwise send telemetry.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime


class Graph:
    """One ONNX file, ready to run."""

    def __init__(self, content: bytes) -> None:
        options = onnxruntime.SessionOptions()
        # The default pool is sized to the host, not the container, and spins while idle.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Higher levels fold float64 constants through float32.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])

    def run(self, inputs: Mapping[str, NDArray[Any]], outputs: Sequence[str]) -> list[NDArray[Any]]:
        results: list[NDArray[Any]] = self._session.run(outputs, inputs)
        return results
