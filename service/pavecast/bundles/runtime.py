"""Runs ONNX graphs. No other module imports onnxruntime."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The runtime reads this once, at import, and would otherwise send telemetry.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

# A graph's working values take kilobytes a row, and the runtime never gives that memory back.
_ROWS_A_CALL = 8192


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
        """Every input has one entry a row."""
        size = len(next(iter(inputs.values())))
        if size <= _ROWS_A_CALL:
            results: list[NDArray[Any]] = self._session.run(outputs, inputs)
            return results
        blocks = [
            self.run({name: column[start : start + _ROWS_A_CALL] for name, column in inputs.items()}, outputs)
            for start in range(0, size, _ROWS_A_CALL)
        ]
        shapes = {value.name: value.shape for value in self._session.get_outputs()}
        return [
            _joined(parts, shapes[name])
            for name, parts in zip(outputs, zip(*blocks, strict=True), strict=True)
        ]


def _joined(parts: Sequence[NDArray[Any]], shape: Sequence[int | str | None]) -> NDArray[Any]:
    """Join the pieces along their axis of rows. An output that is the same for every row has no such axis."""
    axes = [axis for axis, length in enumerate(shape) if not isinstance(length, int)]
    return np.concatenate(parts, axis=axes[0]) if axes else parts[0]
