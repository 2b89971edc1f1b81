"""Reads a .fis file. It gives a system or says why not, and does nothing else."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pydantic

from pavecast.errors import InputError, quoted
from pavecast.fuzzy.system import PARAMETER_COUNTS, Consequent, Membership, Rule, SugenoSystem, Variable

MOST_BYTES = 2_000_000
MOST_INPUTS = 32
MOST_MEMBERSHIPS = 256
MOST_RULES = 4096
# Beyond any measurement. A corner placed here is never reached.
FAR = 1e30
_LARGEST_NUMBER = 1e100

_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_TERM = re.compile(r"'([^']*(?:'[^':]*)?)'\s*:\s*'(\w+)'\s*,\s*(\[[^\]]*\])(.*)")
_RULE = re.compile(r"([^,(]*),([^,(]*)\(([^)]*)\)\s*:\s*([12])")
# A one-sided shape is exactly a two-sided one whose other side is out of reach.
_ONE_SIDED: dict[str, Callable[[float, float], tuple[str, tuple[float, ...]]]] = {
    "sigmf": lambda a, c: ("psigmf", (a, c, 1.0, -FAR)),
    "smf": lambda a, b: ("pimf", (a, b, FAR, 2 * FAR)),
    "zmf": lambda a, b: ("pimf", (-2 * FAR, -FAR, a, b)),
    "linsmf": lambda a, b: ("trapmf", (a, b, FAR, 2 * FAR)),
    "linzmf": lambda a, b: ("trapmf", (-2 * FAR, -FAR, a, b)),
}
_WIDTHS = {"gbellmf": (0,), "gaussmf": (0,), "gauss2mf": (0, 2)}
_RISING_CORNERS = {"trimf": ((0, 1), (1, 2)), "trapmf": ((0, 1), (2, 3)), "pimf": ((0, 1), (2, 3))}


@dataclass
class _Block:
    """One `[Name]` section of the file."""

    name: str
    lines: list[str] = field(default_factory=list)
    values: dict[str, str] = field(default_factory=dict)

    def refusal(self, reason: str) -> InputError:
        return InputError(f"[{self.name}] {reason}")

    def raw(self, key: str) -> str:
        if key.casefold() not in self.values:
            raise self.refusal(f"has no {key}")
        return self.values[key.casefold()]

    def text(self, key: str) -> str:
        return self.raw(key).removeprefix("'").removesuffix("'")

    def choice(self, key: str, *choices: str) -> Any:
        if (value := self.text(key).casefold()) not in choices:
            raise self.refusal(f"{key} is {quoted(value)}; only {' and '.join(choices)} can be imported")
        return value

    def count(self, key: str, most: int) -> int:
        if not re.fullmatch(r"[0-9]{1,9}", self.raw(key)) or int(self.raw(key)) > most:
            raise self.refusal(f"{key} must be a whole number up to {most:,}")
        return int(self.raw(key))

    def numbers(self, text: str, where: str) -> tuple[float, ...]:
        words = text.strip().removeprefix("[").removesuffix("]").replace(",", " ").split()
        for word in words:
            if not _NUMBER.fullmatch(word) or abs(float(word)) > _LARGEST_NUMBER:
                raise self.refusal(f"{where} holds {quoted(word)}, which is not a usable number")
        return tuple(map(float, words))

    def span(self) -> tuple[float, float]:
        ends = self.numbers(self.raw("Range"), "Range")
        if len(ends) != 2 or ends[0] > ends[1]:
            raise self.refusal("Range must be two rising numbers")
        return ends[0], ends[1]

    def terms(self, most: int) -> list[tuple[str, str, str, tuple[float, ...]]]:
        """Each MF line's key, name, type and parameters."""
        count, terms = self.count("NumMFs", most), []
        if f"mf{count + 1}" in self.values:
            raise self.refusal(f"has more memberships than NumMFs={count}")
        for key in (f"MF{number}" for number in range(1, count + 1)):
            if not (found := _TERM.fullmatch(self.raw(key))) or found[4].strip():
                raise self.refusal(f"{key} must read like 'low':'gaussmf',[1.5 0], as in a type-1 system")
            terms.append((key, found[1], found[2].casefold(), self.numbers(found[3], key)))
        return terms


def read_fis(content: bytes) -> SugenoSystem:
    if len(content) > MOST_BYTES:
        raise InputError(f"it is over {MOST_BYTES:,} bytes, which is too large for a .fis file")
    # Only names can hold other letters than ASCII, and they take no part in the result.
    blocks = _blocks(content.decode("utf-8-sig", "replace"))

    def block(name: str) -> _Block:
        if name.casefold() not in blocks:
            raise InputError(f"it has no [{name}] section; save the system with MATLAB's writeFIS, as UTF-8")
        return blocks.pop(name.casefold())

    head = block("System")
    if "typereductionmethod" in head.values:
        raise InputError("it is a type-2 system; convert it with MATLAB's convertToType1")
    if (kind := head.text("Type").casefold()) != "sugeno":
        raise InputError(f"its type is {quoted(kind)}, not sugeno; convert it with MATLAB's convertToSugeno")
    if (outputs := head.count("NumOutputs", MOST_RULES)) != 1:
        raise InputError(f"it has {outputs} outputs; keep only the one that is IRI")
    if not (input_count := head.count("NumInputs", MOST_INPUTS)):
        raise InputError("it has no inputs")
    inputs = tuple(_variable(block(f"Input{number}")) for number in range(1, input_count + 1))
    output, rule_count = block("Output1"), head.count("NumRules", MOST_RULES)
    if not rule_count:
        raise InputError("it has no rules, so it gives no output")
    rules = _rules(block("Rules"), rule_count)
    if blocks:
        raise InputError(f"it has the section {quoted(next(iter(blocks)))}, which [System] does not count")
    try:
        # ImpMethod and AggMethod play no part in a Sugeno system.
        return SugenoSystem(
            name=head.text("Name"),
            inputs=inputs,
            output_name=output.text("Name"),
            output_low=output.span()[0],
            output_high=output.span()[1],
            consequents=_consequents(output, input_count),
            rules=rules,
            and_method=head.choice("AndMethod", "prod", "min"),
            or_method=head.choice("OrMethod", "probor", "max"),
            defuzzification=head.choice("DefuzzMethod", "wtaver", "wtsum"),
        )
    except pydantic.ValidationError as error:
        raise InputError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None


def _blocks(text: str) -> dict[str, _Block]:
    blocks: dict[str, _Block] = {}
    current = _Block("")
    for line in map(str.strip, re.split(r"[\r\n]+", text)):
        if heading := re.fullmatch(r"\[(\w{1,40})\]", line, re.ASCII):
            current = _Block(heading[1])
            if blocks.setdefault(heading[1].casefold(), current) is not current:
                raise current.refusal("appears twice")
        elif line and not line.startswith(("%", "#")):
            current.lines.append(line)
            key, is_setting, value = line.partition("=")
            if is_setting and current.name:
                if key.strip().casefold() in current.values:
                    raise current.refusal(f"sets {quoted(key.strip())} twice")
                current.values[key.strip().casefold()] = value.strip()
    return blocks


def _variable(block: _Block) -> Variable:
    memberships = tuple(_membership(block, *term) for term in block.terms(MOST_MEMBERSHIPS))
    return Variable(
        name=block.text("Name"), low=block.span()[0], high=block.span()[1], memberships=memberships
    )


def _membership(block: _Block, key: str, name: str, shape: Any, parameters: tuple[float, ...]) -> Membership:
    counts = dict[str, int](PARAMETER_COUNTS.items()) | dict.fromkeys(_ONE_SIDED, 2)
    if shape not in counts:
        raise block.refusal(f"{key} is a {quoted(shape)}; only {', '.join(counts)} can be imported")
    if len(parameters) != counts[shape]:
        raise block.refusal(f"{key} has {len(parameters)} parameters, and {shape} takes {counts[shape]}")
    if shape in _ONE_SIDED:
        shape, parameters = _ONE_SIDED[shape](*parameters)
    if any(abs(parameters[place]) < 1 / FAR for place in _WIDTHS.get(shape, ())):
        raise block.refusal(f"{key} has a width of 0")
    if any(parameters[left] > parameters[right] for left, right in _RISING_CORNERS.get(shape, ())):
        raise block.refusal(f"{key} has its corners out of order")
    return Membership(name=name, shape=shape, parameters=parameters)


def _consequents(block: _Block, input_count: int) -> tuple[Consequent, ...]:
    consequents = []
    for key, name, kind, coefficients in block.terms(MOST_RULES):
        if len(coefficients) != {"constant": 1, "linear": input_count + 1}.get(kind):
            raise block.refusal(f"{key} must be constant with 1 parameter, or linear with {input_count + 1}")
        consequents.append(Consequent(name=name, coefficients=coefficients))
    return tuple(consequents)


def _rules(block: _Block, count: int) -> tuple[Rule, ...]:
    if len(block.lines) != count:
        raise block.refusal(f"has {len(block.lines):,} lines for NumRules={count}")
    return tuple(_rule(block, f"rule {number}", line) for number, line in enumerate(block.lines, 1))


def _rule(block: _Block, where: str, line: str) -> Rule:
    if not (found := _RULE.fullmatch(line)):
        raise block.refusal(f'{where} must read like "1 2, 1 (1) : 1"')
    terms, consequent, weight = (block.numbers(part, where) for part in found.groups()[:3])
    if any(number % 1 for number in terms + consequent):
        raise block.refusal(f'{where} has a fractional term; hedges such as "very" cannot be imported')
    if len(consequent) != 1 or not any(terms):
        raise block.refusal(f"{where} must name at least one membership, and exactly one output term")
    if len(weight) != 1 or not 0 <= weight[0] <= 1:
        raise block.refusal(f"{where} must have a weight from 0 to 1")
    return Rule(
        terms=tuple(map(int, terms)),
        consequent=int(consequent[0]),
        weight=weight[0],
        connection="and" if found[4] == "1" else "or",
    )
