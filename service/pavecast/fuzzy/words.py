"""A system's rules in words."""

from pavecast.fuzzy.descriptor import Descriptor
from pavecast.fuzzy.system import Rule
from pavecast.wear import INDICES

_PLAIN_NAMES = {
    "age_years": "age",
    "annual_esal": "yearly load",
    "cumulative_esal": "cumulative load",
    "own_trend_percent": "own trend",
    "trucks_in_aadt": "truck traffic",
    "aadt": "AADT",
    "texture_mm": "texture",
} | {name: index.title for index in INDICES.values() for name in (index.name, index.as_input)}


def column_in_words(column: str) -> str:
    return _PLAIN_NAMES.get(column, column.replace("_", " "))


def condition_in_words(descriptor: Descriptor, rule: Rule) -> str:
    """Such as "If age is high and yearly load is not low"."""
    clauses = [
        f"{column_in_words(feed.column)} is {'not ' * (term < 0)}{variable.memberships[abs(term) - 1].name}"
        for feed, variable, term in zip(descriptor.feeds, descriptor.system.inputs, rule.terms, strict=True)
        if term
    ]
    return "If " + f" {rule.connection} ".join(clauses) if clauses else "Always"
