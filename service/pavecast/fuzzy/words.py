"""A system's rules in words."""

from pavecast.fuzzy.descriptor import Descriptor
from pavecast.fuzzy.system import Rule
from pavecast.words import column_in_words


def condition_in_words(descriptor: Descriptor, rule: Rule) -> str:
    """Such as "If age is high and yearly load is not low"."""
    clauses = [
        f"{column_in_words(feed.column)} is {'not ' * (term < 0)}{variable.memberships[abs(term) - 1].name}"
        for feed, variable, term in zip(descriptor.feeds, descriptor.system.inputs, rule.terms, strict=True)
        if term
    ]
    return "If " + f" {rule.connection} ".join(clauses) if clauses else "Always"
