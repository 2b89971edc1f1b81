"""The eight membership shapes as ONNX nodes: values [n] in, degrees [memberships, n] out."""

from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np

from pavecast.columns import Floats
from pavecast.fuzzy.system import Membership, Shape
from pavecast_training.export.graph import GraphBuilder

# The width of an upright edge: dividing by it gives 0 on the edge, and overshoots 1 anywhere else.
_UPRIGHT = 1e-300


def add_degrees(graph: GraphBuilder, memberships: Sequence[Membership], x: str) -> str:
    """Neighbours of one shape share their nodes."""
    blocks = [
        _SHAPES[shape](graph, x, *np.array([one.parameters for one in alike]).T[:, :, None])
        for shape, alike in groupby(memberships, lambda one: one.shape)
    ]
    return blocks[0] if len(blocks) == 1 else graph.op("Concat", *blocks, axis=0)


def _way_down(graph: GraphBuilder, start: str | Floats, end: str | Floats, width: Floats) -> str:
    """How far down an edge a value lies: 0 at the top, 1 at the foot."""
    return graph.op("Div", graph.op("Sub", end, start), np.maximum(width, _UPRIGHT))


def _trapezoid(graph: GraphBuilder, x: str, a: Floats, b: Floats, c: Floats, d: Floats) -> str:
    down = graph.op("Max", _way_down(graph, x, b, b - a), _way_down(graph, c, x, d - c))
    return graph.op("Sub", 1.0, graph.op("Clip", down, 0.0, 1.0))


def _triangle(graph: GraphBuilder, x: str, a: Floats, b: Floats, c: Floats) -> str:
    return _trapezoid(graph, x, a, b, b, c)


def _pi(graph: GraphBuilder, x: str, a: Floats, b: Floats, c: Floats, d: Floats) -> str:
    def spline(edge: str) -> str:
        down = graph.op("Clip", edge, 0.0, 1.0)
        upper = graph.op("Sub", 1.0, graph.op("Mul", _square(graph, down), 2.0))
        lower = graph.op("Mul", _square(graph, graph.op("Sub", 1.0, down)), 2.0)
        return graph.op("Where", graph.op("Less", down, 0.5), upper, lower)

    return graph.op("Mul", spline(_way_down(graph, x, b, b - a)), spline(_way_down(graph, c, x, d - c)))


def _square(graph: GraphBuilder, value: str) -> str:
    return graph.op("Mul", value, value)


def _bell(graph: GraphBuilder, x: str, a: Floats, b: Floats, c: Floats) -> str:
    squared = _square(graph, graph.op("Div", graph.op("Sub", x, c), a))
    # Pow is several times slower, but alone knows that 0 to the power 0 is 1.
    if b.all():
        power = graph.op("Exp", graph.op("Mul", graph.op("Log", squared), b))
    else:
        power = graph.op("Pow", squared, b)
    return graph.op("Reciprocal", graph.op("Add", power, 1.0))


def _gauss_exponent(graph: GraphBuilder, distance: str, sigma: Floats) -> str:
    return graph.op("Mul", _square(graph, distance), -0.5 / sigma**2)


def _gauss(graph: GraphBuilder, x: str, sigma: Floats, c: Floats) -> str:
    return graph.op("Exp", _gauss_exponent(graph, graph.op("Sub", x, c), sigma))


def _two_gauss(graph: GraphBuilder, x: str, sigma1: Floats, c1: Floats, sigma2: Floats, c2: Floats) -> str:
    left = _gauss_exponent(graph, graph.op("Max", graph.op("Sub", c1, x), 0.0), sigma1)
    right = _gauss_exponent(graph, graph.op("Max", graph.op("Sub", x, c2), 0.0), sigma2)
    return graph.op("Exp", graph.op("Add", left, right))


def _sigmoid(graph: GraphBuilder, x: str, a: Floats, c: Floats) -> str:
    # The runtime's own Sigmoid is inaccurate in its tails.
    falling = graph.op("Exp", graph.op("Mul", graph.op("Sub", c, x), a))
    return graph.op("Reciprocal", graph.op("Add", falling, 1.0))


def _sigmoid_difference(graph: GraphBuilder, x: str, a1: Floats, c1: Floats, a2: Floats, c2: Floats) -> str:
    return graph.op("Abs", graph.op("Sub", _sigmoid(graph, x, a1, c1), _sigmoid(graph, x, a2, c2)))


def _sigmoid_product(graph: GraphBuilder, x: str, a1: Floats, c1: Floats, a2: Floats, c2: Floats) -> str:
    return graph.op("Mul", _sigmoid(graph, x, a1, c1), _sigmoid(graph, x, a2, c2))


_SHAPES: dict[Shape, Callable[..., str]] = {
    "trimf": _triangle,
    "trapmf": _trapezoid,
    "gbellmf": _bell,
    "gaussmf": _gauss,
    "gauss2mf": _two_gauss,
    "pimf": _pi,
    "dsigmf": _sigmoid_difference,
    "psigmf": _sigmoid_product,
}
