"""The ONNX graph of one index's change since a previous survey. pavecast.jobs.lanes.change feeds it."""

import numpy as np
from onnx import TensorProto

from pavecast.jobs.lanes.part import CHANGE_OUTPUTS
from pavecast_training.export.graph import GraphBuilder
from pavecast_training.lanes.change_fit import LANE_INPUT, LEAST_SIDE_SPREAD, ChangeFit, Side
from pavecast_training.networks.network import Network

_DESCRIPTION = (
    "Corrects the prior on a lane's change since its previous survey, and gives the interval's sides."
)


def change_graph(fit: ChangeFit) -> bytes:
    graph, inputs = GraphBuilder("change"), fit.inputs
    op, count = graph.op, len(inputs.mean) - 1
    graph.input("features", ("n", count))
    graph.input("lane", kind=TensorProto.INT64)
    years = op("Unsqueeze", graph.input("years"), graph.integers(1))
    youngest_years = float(np.exp(inputs.low[-1]))
    raw = op("Concat", "features", op("Log", op("Max", years, youngest_years)), axis=1)
    held = op("Sub", op("Max", op("Min", raw, inputs.high), inputs.low), inputs.mean)

    def answer(network: Network, sees_age: bool) -> str:
        hidden = network.hidden if sees_age else np.insert(network.hidden, 0, 0.0, axis=1)
        slopes = np.roll(hidden[:, : count + 1], -1, axis=1) / inputs.scale
        by_lane = LANE_INPUT * hidden[:, count + 1 : -1] + hidden[:, -1:]
        activations = op("Tanh", op("Gemm", held, slopes.T, op("Gather", by_lane.T, "lane")))
        return op("Gemm", activations, network.output[:, None], [network.bias])

    def width(side: Side) -> str:
        ages, multiple = side.ages_years, graph.constant(side.multiples[0])
        if ages.size > 1:
            ramps = op("Clip", op("Div", op("Sub", years, ages[:-1]), np.diff(ages)), 0.0, 1.0)
            multiple = op("Gemm", ramps, np.diff(side.multiples)[:, None], side.multiples[:1])
        # Past the oldest trained age, errors grow as a random walk's do.
        beyond = op("Sqrt", op("Max", op("Div", years, ages[-1]), 1.0))
        return op(
            "Mul", op("Mul", op("Max", answer(side.network, False), LEAST_SIDE_SPREAD), multiple), beyond
        )

    # Short of the youngest trained age the correction fades, as a survey of the same day needs none.
    shift = op("Mul", answer(fit.shift, True), op("Min", op("Div", years, youngest_years), 1.0))
    for name, value in zip(CHANGE_OUTPUTS, (shift, width(fit.better), width(fit.worse)), strict=True):
        graph.output(name, op("Squeeze", value, graph.integers(1)))
    return graph.finish(_DESCRIPTION)
