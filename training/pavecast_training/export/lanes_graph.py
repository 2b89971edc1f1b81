"""One ONNX graph for all of a lane model's networks, intervals and places.

Inputs run along rows [inputs, n] and targets along columns [n, targets], where the runtime is quickest. What
depends on the place is looked up in a table.
"""

from dataclasses import dataclass

import numpy as np
from onnx import TensorProto
from scipy.linalg import block_diag

from pavecast.columns import Codes, Floats
from pavecast.fields import FIELDS
from pavecast.jobs.lanes.part import GRAPH_OUTPUTS, Basis
from pavecast.jobs.lanes.scales import SCALES
from pavecast_training.export.graph import GraphBuilder
from pavecast_training.lanes.default import LaneModel, TargetFit
from pavecast_training.lanes.intervals import LEAST_SPREAD, Intervals
from pavecast_training.lanes.kriging import LONGEST_LEVER
from pavecast_training.lanes.pairing import PairedLanes
from pavecast_training.lanes.paper import PaperFit
from pavecast_training.lanes.places import CARRIAGEWAY_STEPS, carriageway_of, places_of, step_km
from pavecast_training.networks.network import Network

_DESCRIPTION = "Predicts the lanes beside a surveyed one. parts.lanes in model.json lists roads and lanes."


@dataclass(frozen=True)
class _PlaceTable:
    """`rows` has each step's row. A carriageway's steps, `first` to `last`, begin in it at `start`."""

    first: Floats
    last: Floats
    start: Floats
    rows: Codes
    basis: Codes
    offset: Floats
    slope: Floats
    # The trained sections' `lat` and `lon` at each row, where the graph takes them.
    degrees: Floats


def lanes_graph(pairs: PairedLanes, model: LaneModel, intervals: Intervals, paper: PaperFit | None) -> bytes:
    graph, fits = GraphBuilder("lanes"), [fit for fit in model.fits if fit]
    op, indices = graph.op, pairs.indices
    for name in ("road", "direction", "chainage_km", *indices, *coordinates_of(paper)):
        graph.input(name)
    table = _place_table(pairs, fits, coordinates_of(paper))
    row = _table_row(graph, table, step_km(pairs))

    def looked_up(values: Floats, axis: int = 0) -> str:
        # Single precision halves the file; the runtime widens it once, as it loads.
        return op(
            "Gather", op("Cast", graph.constant(values, np.float32), to=TensorProto.DOUBLE), row, axis=axis
        )

    shifts, scaling = np.array([[SCALES[index].shift] for index in indices]), model.scaling
    surveyed = op("Log", op("Add", _stacked(graph, indices), shifts))
    # The margin keeps the trained extremes inside the range, however the runtime rounds a logarithm.
    held = op("Max", op("Min", surveyed, scaling.high[:, None] + 1e-12), scaling.low[:, None] - 1e-12)
    beyond = op("Sub", surveyed, held)

    def linear(weights: Floats, constant: Floats | float) -> str:
        """Of the standardised inputs, with a column of `weights` for each result."""
        raw = weights / scaling.deviation[:, None]
        return op("Gemm", held, raw, constant - scaling.mean @ raw, transA=1)

    own = np.eye(len(indices))[:, [fit.own for fit in fits]]
    intercepts = np.array([fit.intercept + fit.network.bias for fit in fits])
    lever = op("Clip", linear(own, 0.0), -LONGEST_LEVER, LONGEST_LEVER)
    level = op("Add", op("Mul", lever, looked_up(table.slope)), looked_up(table.offset))
    level = op("Add", level, linear(np.column_stack([fit.coefficients for fit in fits]), intercepts))
    hidden, output = _joined([fit.network for fit in fits])
    if hidden.size:
        level = op("Gemm", op("Tanh", linear(hidden[:, :-1].T, hidden[:, -1])), output, level)
    if paper:
        nearby = op("Gather", graph.constant(table.basis == Basis.NEARBY, np.bool_), row)
        # A row that gives its chainage has said where it is, so its coordinates may be left out.
        filled = {
            name: op("Where", op("IsNaN", name), op("Gather", degrees, row), name)
            for name, degrees in zip(coordinates_of(paper), table.degrees.T, strict=True)
        }
        level = op("Where", nearby, _paper_level(graph, pairs, paper, filled), level)

    spread = op("Max", op("Add", op("Mul", level, intervals.slope), intervals.intercept), LEAST_SPREAD)
    spread = op("Min", spread, intervals.ceiling)
    multiples = np.insert(intervals.multiples[:, table.basis, np.arange(len(fits))], 0, 0.0, axis=0)
    levels = op("Add", op("Mul", looked_up(multiples, axis=1), spread), level)
    # Past the trained range a lane may do anything from staying put to following one for one. For the
    # prediction, the low end and the high end: slope * beyond, min(beyond, 0) and max(beyond, 0).
    follows = own * [model.slope_beyond(fit) for fit in fits]
    size = op("Abs", beyond)
    # ONNX Runtime 1.22 would fuse a Transpose into the MatMul after it, and has no such kernel for float64.
    parts = op("Concat", op("Transpose", beyond), op("Transpose", size), axis=1)
    mixes = [np.vstack([follows, 0 * own]), np.vstack([own, -own]) / 2, np.vstack([own, own]) / 2]
    levels = op("Add", levels, op("MatMul", parts, np.array(mixes)))

    by_index = op("Transpose", op("Reshape", levels, graph.integers(-1, len(indices))))
    low, high = np.array([[[FIELDS[index].low], [FIELDS[index].high]] for index in indices]).swapaxes(0, 1)
    values = op("Min", op("Max", op("Sub", op("Exp", by_index), shifts), low), high)
    predicted, basis, extrapolated = GRAPH_OUTPUTS
    shape = (3 * len(indices), "n_times_lanes")
    graph.output(predicted, op("Reshape", values, graph.integers(3 * len(indices), -1)), shape)
    lane_basis = table.basis.reshape(-1, len(pairs.lanes), len(indices)).min(axis=2)
    lane_basis_at = op("Gather", op("Cast", graph.constant(lane_basis, np.int8), to=TensorProto.INT64), row)
    graph.output(basis, lane_basis_at, ("n", len(pairs.lanes)), TensorProto.INT64)
    outside = op("Greater", op("MatMul", np.ones(len(indices)), size), 0.0)
    graph.output(extrapolated, outside, kind=TensorProto.BOOL)
    return graph.finish(_DESCRIPTION)


def coordinates_of(paper: PaperFit | None) -> list[str]:
    return [name for name in paper.inputs.names if name in ("lat", "lon")] if paper else []


def _stacked(graph: GraphBuilder, names: tuple[str, ...] | list[str]) -> str:
    return graph.op("Reshape", graph.op("Concat", *names, axis=0), graph.integers(len(names), -1))


def _joined(networks: list[Network]) -> tuple[Floats, Floats]:
    """All hidden rows together, and the matrix that takes their activations to each network's output."""
    outputs = block_diag(*(network.output[:, None] for network in networks))
    return np.vstack([network.hidden for network in networks]), outputs


def _place_table(pairs: PairedLanes, fits: list[TargetFit], coordinates: list[str]) -> _PlaceTable:
    """Carriageways -4 to -2, which an unknown road gives, index the last three entries and find nothing."""
    trained = places_of(pairs)
    reach = int(max(fit.drift.known.reach_steps().max() for fit in fits)) + 1
    first, last, start = np.zeros((3, 3 * len(pairs.roads) + 3))
    spans = [np.array([-2 * CARRIAGEWAY_STEPS])]
    for carriageway in np.unique(carriageway_of(trained)):
        on_it = trained[carriageway_of(trained) == carriageway]
        start[carriageway] = sum(map(len, spans))
        spans.append(np.arange(on_it.min() - reach, on_it.max() + reach + 1))
        first[carriageway], last[carriageway] = spans[-1][[0, -1]] - carriageway * CARRIAGEWAY_STEPS
    places = np.concatenate(spans)
    basis = np.array([fit.drift.known.basis(places) for fit in fits])
    terms = np.array([fit.place_terms(places, known) for fit, known in zip(fits, basis, strict=True)])
    known, at = np.unique(trained, return_index=True)
    is_nearby = (basis == Basis.NEARBY).any(axis=0)
    degrees = [np.interp(places, known, getattr(pairs, name)[at]) * is_nearby for name in coordinates]
    entries = np.vstack([basis, terms[:, 0], terms[:, 1], *degrees]).T
    changes = np.append(True, np.any(entries[1:] != entries[:-1], axis=1))
    distinct_basis, *columns = np.hsplit(entries[changes], len(fits) * np.arange(1, 4))
    return _PlaceTable(first, last, start, changes.cumsum() - 1, distinct_basis.astype(np.intp), *columns)


def _table_row(graph: GraphBuilder, table: _PlaceTable, step: float) -> str:
    op = graph.op
    carriageway = op("Cast", op("Add", op("Mul", "road", 3.0), "direction"), to=TensorProto.INT64)
    steps = op("Round", op("Div", "chainage_km", step))
    steps = op("Min", op("Where", op("IsNaN", steps), np.inf, steps), op("Gather", table.last, carriageway))
    steps = op("Max", steps, op("Gather", table.first, carriageway))
    entry = op("Add", steps, op("Gather", table.start - table.first, carriageway))
    return op("Gather", graph.constant(table.rows, np.int32), op("Cast", entry, to=TensorProto.INT64))


def _paper_level(graph: GraphBuilder, pairs: PairedLanes, paper: PaperFit, filled: dict[str, str]) -> str:
    """The paper's networks, with their scales folded into their weights."""
    op, middle, raw = graph.op, paper.inputs.values.mean(axis=0), []
    for one in paper.networks:
        network, half_range = one.fit.network, float(one.output.half_range)
        slopes = network.hidden[:, :-1] / one.inputs.half_range
        hidden = np.column_stack([slopes, network.hidden[:, -1] + slopes @ (middle - one.inputs.middle)])
        raw.append(
            Network(hidden, network.output * half_range, network.bias * half_range + float(one.output.middle))
        )
    hidden, output = _joined(raw)
    # Held within the trained range, since what lies beyond it is added for every method alike.
    stacked = _stacked(graph, [filled.get(name, name) for name in paper.inputs.names])
    inputs = op("Min", stacked, paper.inputs.values.max(axis=0)[:, None])
    inputs = op("Sub", op("Max", inputs, paper.inputs.values.min(axis=0)[:, None]), middle[:, None])
    activations = op("Tanh", op("Gemm", inputs, hidden[:, :-1].T, hidden[:, -1], transA=1))
    values = op("Gemm", activations, output, [network.bias for network in raw])
    low, high, shifts = np.transpose(
        [(FIELDS[index].low, FIELDS[index].high, SCALES[index].shift) for _, index in pairs.targets]
    )
    return op("Log", op("Add", op("Min", op("Max", values, low), high), shifts))
