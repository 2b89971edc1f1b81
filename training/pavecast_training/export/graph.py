"""Builds float64 ONNX graphs a node at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

# The library's own defaults are newer than ONNX Runtime reads.
OPSET = 18
IR_VERSION = 8

Dimensions = Sequence[int | str]


class GraphBuilder:
    """Collects nodes. A value is its name; any other argument of a node becomes a constant."""

    def __init__(self, name: str) -> None:
        self._graph = helper.make_graph([], name, [], [])
        self._constants: dict[bytes, str] = {}

    def input(self, name: str, shape: Dimensions = ("n",), kind: int = onnx.TensorProto.DOUBLE) -> str:
        self._graph.input.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def output(
        self, name: str, value: str, shape: Dimensions = ("n",), kind: int = onnx.TensorProto.DOUBLE
    ) -> None:
        self._graph.node.append(helper.make_node("Identity", [value], [name]))
        self._graph.output.append(helper.make_tensor_value_info(name, kind, shape))

    def constant(self, values: ArrayLike, dtype: type[np.generic] = np.float64) -> str:
        tensor = numpy_helper.from_array(np.asarray(values, dtype))
        key = tensor.SerializeToString()
        if key not in self._constants:
            tensor.name = self._constants[key] = f"_c{len(self._constants)}"
            self._graph.initializer.append(tensor)
        return self._constants[key]

    def integers(self, *values: int) -> str:
        """Axes, a shape or indices."""
        return self.constant(values, np.int64)

    def op(self, kind: str, *arguments: str | ArrayLike, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self.constant(value) for value in arguments]
        result = f"_v{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(kind, names, [result], **attributes))
        return result

    def finish(self, description: str) -> bytes:
        model = helper.make_model(
            self._graph,
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
            producer_name="pavecast",
            doc_string=description,
        )
        onnx.checker.check_model(model, full_check=True)
        content: bytes = model.SerializeToString()
        return content
