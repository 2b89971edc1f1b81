"""Writes a fuzzy system as a .fis file, and the steps around it as MATLAB statements."""

import re
from collections.abc import Iterable, Sequence

from pavecast.fuzzy.descriptor import Descriptor, Span
from pavecast.fuzzy.system import Membership, SugenoSystem
from pavecast_training.matlab.reading import FAR

_ALWAYS = Membership(name="any", shape="trapmf", parameters=(-2 * FAR, -FAR, FAR, 2 * FAR))


def write_fis(system: SugenoSystem) -> bytes:
    system = _with_every_rule_conditional(system)
    lines = [
        "[System]",
        f"Name={_name(system.name)}",
        "Type='sugeno'",
        "Version=2.0",
        f"NumInputs={len(system.inputs)}",
        "NumOutputs=1",
        f"NumRules={len(system.rules)}",
        f"AndMethod='{system.and_method}'",
        f"OrMethod='{system.or_method}'",
        "ImpMethod='prod'",
        "AggMethod='sum'",
        f"DefuzzMethod='{system.defuzzification}'",
    ]
    for number, x in enumerate(system.inputs, 1):
        memberships = [(one.name, one.shape, one.parameters) for one in x.memberships]
        lines += _variable(f"Input{number}", x.name, (x.low, x.high), memberships)
    consequents = [
        (one.name, "constant" if len(one.coefficients) == 1 else "linear", one.coefficients)
        for one in system.consequents
    ]
    lines += _variable("Output1", system.output_name, (system.output_low, system.output_high), consequents)
    lines += ["", "[Rules]"]
    for rule in system.rules:
        connection = 1 if rule.connection == "and" else 2
        lines.append(f"{_numbers(rule.terms)}, {rule.consequent} ({_numbers([rule.weight])}) : {connection}")
    return "\n".join([*lines, ""]).encode()


def surrounding_steps(descriptor: Descriptor) -> list[str]:
    """What the ONNX graph does before and after the system. With `fis` loaded, they give the same result."""
    steps = []
    for number, feed in enumerate(descriptor.feeds, 1):
        value = _line(_held(feed.column, feed.held), feed.scale, feed.offset)
        unit = f" in {feed.unit}" if feed.unit else ""
        steps.append(f"x{number} = {f'log({value})' if feed.log else value};  % {feed.column}{unit}")
    steps.append(f"y = evalfis(fis, [{', '.join(f'x{n}' for n in range(1, len(steps) + 1))}]);")
    outcome = descriptor.outcome
    value = _held(_line("exp(y)" if outcome.exp else "y", outcome.scale), outcome.held)
    for feed in descriptor.feeds:
        if feed.slope_above and feed.held:
            value += " + " + _line(f"max({feed.column} - {_numbers(feed.held[1:])}, 0)", feed.slope_above)
    steps.append(f"{outcome.name} = {_held(value, outcome.bounds)};  % {outcome.unit}")
    if outcome.interval:
        for name, end in zip(outcome.names[1:], (outcome.interval.low, outcome.interval.high), strict=True):
            steps.append(f"{name} = {_held(_line(outcome.name, end.factor, end.offset), outcome.bounds)};")
    return steps


def _with_every_rule_conditional(system: SugenoSystem) -> SugenoSystem:
    """MATLAB wants a membership on each input and a term in each rule, so these get one that is always 1."""
    needs_always = [not x.memberships for x in system.inputs]
    needs_always[0] |= not all(any(rule.terms) for rule in system.rules)
    inputs = tuple(
        x.model_copy(update={"memberships": (*x.memberships, _ALWAYS)}) if needed else x
        for x, needed in zip(system.inputs, needs_always, strict=True)
    )
    always = {"terms": (len(inputs[0].memberships), *[0] * (len(inputs) - 1))}
    rules = tuple(rule if any(rule.terms) else rule.model_copy(update=always) for rule in system.rules)
    return system.model_copy(update={"inputs": inputs, "rules": rules})


def _variable(
    heading: str, name: str, span: Span, terms: Sequence[tuple[str, str, tuple[float, ...]]]
) -> list[str]:
    lines = ["", f"[{heading}]", f"Name={_name(name)}", f"Range=[{_numbers(span)}]", f"NumMFs={len(terms)}"]
    return lines + [
        f"MF{number}={_name(term)}:'{kind}',[{_numbers(parameters)}]"
        for number, (term, kind, parameters) in enumerate(terms, 1)
    ]


def _name(text: str) -> str:
    return "'" + re.sub(r"['\s]", "_", text) + "'"


def _numbers(values: Iterable[float]) -> str:
    """With all their digits."""
    return " ".join(repr(value).removesuffix(".0") for value in values)


def _held(value: str, span: Span | None) -> str:
    return f"min(max({value}, {_numbers(span[:1])}), {_numbers(span[1:])})" if span else value


def _line(value: str, factor: float, offset: float = 0.0) -> str:
    value = value if factor == 1 else f"{_numbers([factor])} * {value}"
    return f"{value} {'+' if offset > 0 else '-'} {_numbers([abs(offset)])}" if offset else value
