"""Errors whose message is meant for the user. Each transport maps them to its own form."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class Problem(NamedTuple):
    """One thing wrong with the input. `row` counts from 0, and is None for the input as a whole."""

    row: int | None
    field: str | None
    message: str

    def __str__(self) -> str:
        place = [f"row {self.row}"] if self.row is not None else []
        place += [self.field] if self.field else []
        return f"{', '.join(place)}: {self.message}" if place else self.message


class PavecastError(Exception):
    """The base of every error that a user can mend."""


class InputError(PavecastError, ValueError):
    """A table, a request or an option cannot be used."""

    # For a table with open questions: how it was read so far, and their possible answers.
    reading: dict[str, Any] | None = None

    def __init__(self, message: str, problems: Sequence[Problem] = ()) -> None:
        super().__init__(message)
        self.problems = tuple(problems)

    @classmethod
    def of(cls, problems: Sequence[Problem], total: int | None = None) -> InputError:
        """Lead with the first problem. `total` counts them all where `problems` was cut short."""
        others = (total or len(problems)) - 1
        return cls(f"{problems[0]} (and {others:,} more)" if others else str(problems[0]), problems)


class LimitError(PavecastError):
    """The input is past a stated limit of size."""


class BundleError(PavecastError):
    """A model folder is damaged, incomplete, or in a newer format."""


class UnknownModelError(PavecastError, LookupError):
    """No model, job or system goes by that name."""


def quoted(text: object, most: int = 40) -> str:
    """A user's text as a message may show it: short, on one line, with control characters escaped."""
    shown = str(text)
    return repr(shown if len(shown) <= most else shown[:most] + "...")
