"""A type-1 Sugeno system with one output, as MATLAB defines it."""

from typing import Literal, Self

import pydantic

from pavecast.bundles.card import Record

Shape = Literal["trimf", "trapmf", "gbellmf", "gaussmf", "gauss2mf", "pimf", "dsigmf", "psigmf"]
PARAMETER_COUNTS: dict[Shape, int] = {
    "trimf": 3,
    "trapmf": 4,
    "gbellmf": 3,
    "gaussmf": 2,
    "gauss2mf": 4,
    "pimf": 4,
    "dsigmf": 4,
    "psigmf": 4,
}


class Membership(Record):
    """A fuzzy set, with its parameters in MATLAB's order."""

    name: str
    shape: Shape
    parameters: tuple[float, ...]

    @pydantic.model_validator(mode="after")
    def _has_its_parameters(self) -> Self:
        if len(self.parameters) != PARAMETER_COUNTS[self.shape]:
            raise ValueError(f"{self.shape} takes {PARAMETER_COUNTS[self.shape]} parameters")
        return self


class Variable(Record):
    """An input. One with no memberships acts through the consequents alone."""

    name: str
    low: float
    high: float
    memberships: tuple[Membership, ...]


class Consequent(Record):
    """One coefficient for a constant; for a line, one an input and then the intercept."""

    name: str
    coefficients: tuple[float, ...]


class Rule(Record):
    """For each input, `terms` holds a membership's number from 1, negated for NOT, or 0 for "any".

    `consequent` counts from 1 too. A rule whose terms are all 0 always fires.
    """

    terms: tuple[int, ...]
    consequent: int
    weight: float = 1.0
    connection: Literal["and", "or"] = "and"


class SugenoSystem(Record):
    name: str
    inputs: tuple[Variable, ...] = pydantic.Field(min_length=1)
    output_name: str
    output_low: float
    output_high: float
    consequents: tuple[Consequent, ...]
    rules: tuple[Rule, ...] = pydantic.Field(min_length=1)
    and_method: Literal["prod", "min"] = "prod"
    or_method: Literal["probor", "max"] = "probor"
    defuzzification: Literal["wtaver", "wtsum"] = "wtaver"

    @pydantic.model_validator(mode="after")
    def _rules_refer_to_its_parts(self) -> Self:
        for consequent in self.consequents:
            if len(consequent.coefficients) not in (1, len(self.inputs) + 1):
                raise ValueError(f"an output term takes 1 or {len(self.inputs) + 1} coefficients")
        for number, rule in enumerate(self.rules, 1):
            if len(rule.terms) != len(self.inputs):
                raise ValueError(f"rule {number} has {len(rule.terms)} terms for {len(self.inputs)} inputs")
            if any(abs(term) > len(x.memberships) for term, x in zip(rule.terms, self.inputs, strict=True)):
                raise ValueError(f"rule {number} names a membership that its input lacks")
            if not 1 <= rule.consequent <= len(self.consequents):
                raise ValueError(f"rule {number} names an output term that the system lacks")
        return self
