"""Builds the ONNX graph of a fuzzy system from its descriptor alone.

Values are laid out [memberships or rules, rows], so that every node works along long, contiguous runs.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from pavecast.fuzzy.descriptor import (
    RULE_STRENGTHS,
    Descriptor,
    Feed,
    Span,
    degrees_name,
    descriptor_file,
    graph_file,
    system_input_name,
)
from pavecast.fuzzy.runner import rule_lines
from pavecast.fuzzy.system import Rule, SugenoSystem
from pavecast_training.export.graph import GraphBuilder
from pavecast_training.export.membership_graph import add_degrees


class SystemNodes(NamedTuple):
    """`degrees` is by input number, for the inputs that have memberships."""

    output: str
    strengths: str
    degrees: dict[int, str]


def fuzzy_files(stem: str, descriptor: Descriptor) -> dict[str, bytes]:
    """The two files that a bundle holds for one system."""
    return {
        graph_file(stem): descriptor_graph(descriptor),
        descriptor_file(stem): descriptor.model_dump_json(indent=1).encode() + b"\n",
    }


def descriptor_graph(descriptor: Descriptor) -> bytes:
    """Takes each raw column as float64 [n], and gives each result so."""
    graph = GraphBuilder(descriptor.system.name or "fuzzy")
    for column in descriptor.columns:
        graph.input(column)

    inputs = [_fed(graph, feed) for feed in descriptor.feeds]
    nodes = add_system(graph, descriptor.system, inputs)

    outcome = descriptor.outcome
    result = graph.op("Exp", nodes.output) if outcome.exp else nodes.output
    result = _clipped(graph, _line(graph, result, outcome.scale), outcome.held)
    for feed in descriptor.feeds:
        if feed.slope_above and feed.held:
            excess = graph.op("Max", graph.op("Sub", feed.column, feed.held[1]), 0.0)
            result = graph.op("Add", result, _line(graph, excess, feed.slope_above))
    results = [_clipped(graph, result, outcome.bounds)]
    for end in (outcome.interval.low, outcome.interval.high) if outcome.interval else ():
        results.append(_clipped(graph, _line(graph, results[0], end.factor, end.offset), outcome.bounds))
    for name, value in zip(outcome.names, results, strict=True):
        graph.output(name, value)

    graph.output(RULE_STRENGTHS, nodes.strengths, (len(descriptor.system.rules), "n_or_1"))
    for number, value in enumerate(inputs, 1):
        graph.output(system_input_name(number), value)
    for number, value in nodes.degrees.items():
        graph.output(
            degrees_name(number), value, (len(descriptor.system.inputs[number - 1].memberships), "n")
        )
    units = ", ".join(f"{feed.column} in {feed.unit or 'its own unit'}" for feed in descriptor.feeds)
    return graph.finish(f"{outcome.name} in {outcome.unit or 'its own unit'}, from {units}")


def add_system(graph: GraphBuilder, system: SugenoSystem, inputs: Sequence[str]) -> SystemNodes:
    """Add the bare system to a graph. `inputs` are values of shape [n]; so is the output."""
    degrees = {
        number: add_degrees(graph, variable.memberships, x)
        for number, (variable, x) in enumerate(zip(system.inputs, inputs, strict=True), 1)
        if variable.memberships
    }
    strengths = _strengths(graph, system, degrees)
    lines = rule_lines(system).T
    # Where no rule looks at an input the strengths are constant, and a slope must give the output its length.
    unconditional = not any(any(rule.terms) for rule in system.rules)
    total = graph.op("MatMul", lines[-1], strengths)
    for slopes, x in zip(lines, inputs, strict=False):
        if slopes.any() or unconditional:
            total = graph.op("Add", total, graph.op("Mul", graph.op("MatMul", slopes, strengths), x))
    weight = graph.op("MatMul", np.ones(len(system.rules)), strengths)
    # Either way, 0/0 marks the rows where no rule fires.
    divisor = weight if system.defuzzification == "wtaver" else graph.op("Sign", weight)
    return SystemNodes(graph.op("Div", total, divisor), strengths, degrees)


def _strengths(graph: GraphBuilder, system: SugenoSystem, degrees: dict[int, str]) -> str:
    """[rules, n], weights included."""
    # A rule with no terms always fires, which is what an AND of nothing gives.
    is_or = np.array([rule.connection == "or" and any(rule.terms) for rule in system.rules])
    blocks = []
    for chosen, method, neutral in ((~is_or, system.and_method, 1.0), (is_or, system.or_method, 0.0)):
        rules = [rule for rule, taken in zip(system.rules, chosen, strict=True) if taken]
        if not rules:
            continue
        terms = [
            _terms(graph, rules, number, rows, len(system.inputs[number - 1].memberships), neutral)
            for number, rows in degrees.items()
            if any(rule.terms[number - 1] for rule in system.rules)
        ] or [graph.constant(np.ones((len(rules), 1)))]
        blocks.append(_joined(graph, method, terms))
    strengths = blocks[0]
    if len(blocks) > 1:
        order = np.argsort(np.argsort(is_or, kind="stable"))
        strengths = graph.op("Gather", graph.op("Concat", *blocks, axis=0), graph.integers(*order))
    weights = np.array([[rule.weight] for rule in system.rules])
    return strengths if (weights == 1).all() else graph.op("Mul", strengths, weights)


def _terms(
    graph: GraphBuilder, rules: Sequence[Rule], number: int, degrees: str, count: int, neutral: float
) -> str:
    """What one input adds to each rule: a degree, its complement, or `neutral` for "any"."""
    terms = np.array([rule.terms[number - 1] for rule in rules])
    if np.array_equal(terms, np.arange(1, count + 1)):
        return degrees
    picked = graph.op("Gather", degrees, graph.integers(*np.maximum(np.abs(terms) - 1, 0)))
    if (terms > 0).all():
        return picked
    offsets = np.where(terms == 0, neutral, terms < 0)
    return graph.op("Add", graph.op("Mul", picked, np.sign(terms)[:, None]), offsets[:, None])


def _joined(graph: GraphBuilder, method: str, terms: Sequence[str]) -> str:
    def join(a: str, b: str) -> str:
        if method == "probor":
            return graph.op("Sub", graph.op("Add", a, b), graph.op("Mul", a, b))
        return graph.op({"prod": "Mul", "min": "Min", "max": "Max"}[method], a, b)

    return reduce(join, terms)


def _fed(graph: GraphBuilder, feed: Feed) -> str:
    value = _line(graph, _clipped(graph, feed.column, feed.held), feed.scale, feed.offset)
    return graph.op("Log", value) if feed.log else value


def _line(graph: GraphBuilder, value: str, factor: float, offset: float = 0.0) -> str:
    value = value if factor == 1 else graph.op("Mul", value, factor)
    return graph.op("Add", value, offset) if offset else value


def _clipped(graph: GraphBuilder, value: str, span: Span | None) -> str:
    return graph.op("Clip", value, *span) if span else value
