"""The columns that go into a job, and what is wrong with their rows."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pavecast.errors import InputError, Problem

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Codes = NDArray[np.intp]

MOST_PROBLEMS_LISTED = 100


@dataclass(frozen=True, slots=True)
class Labels:
    """Text as codes into `names`, so that jobs never loop over strings. Code -1 is a missing value."""

    codes: Codes
    names: Sequence[str]

    @classmethod
    def of(cls, texts: Sequence[str | None]) -> Self:
        first = texts[0] if len(texts) else None
        if first is not None and first == texts[-1] and texts.count(first) == len(texts):
            return cls(np.zeros(len(texts), np.intp), [first])
        code_of: dict[str | None, int] = defaultdict(count().__next__, {None: -1})
        codes = np.fromiter(map(code_of.__getitem__, texts), np.intp, len(texts))
        return cls(codes, [name for name in code_of if name is not None])

    @classmethod
    def stacked(cls, parts: Sequence[Labels]) -> Self:
        code_of: dict[str, int] = defaultdict(count().__next__)
        codes = [np.array([*map(code_of.__getitem__, part.names), -1])[part.codes] for part in parts]
        return cls(np.concatenate(codes), list(code_of))

    def __getitem__(self, rows: slice | Mask | Codes) -> Labels:
        return Labels(self.codes[rows], self.names)

    def filled(self, others: Labels) -> Labels:
        """With the other's text where this has none."""
        theirs = np.where(others.codes < 0, -1, others.codes + len(self.names))
        return Labels(np.where(self.codes < 0, theirs, self.codes), [*self.names, *others.names])

    def has_repeats(self) -> bool:
        """Whether any text occurs twice. Blanks do not count."""
        return bool(np.bincount(self.codes + 1)[1:].max(initial=0) > 1)

    def tidied(self) -> Labels:
        """Spaces around a text do not count, nor how its accents are encoded, and a blank one is missing."""
        names = [unicodedata.normalize("NFC", name).strip() or None for name in self.names]
        if names == self.names:
            return self
        clean = Labels.of(names)
        return Labels(np.append(clean.codes, -1)[self.codes], clean.names)

    def tolist(self) -> list[Any]:
        texts: list[Any] = np.array([*self.names, None], dtype=object)[self.codes].tolist()
        return texts


class Faults:
    """The first thing found wrong with each row. It costs nothing while every row is good."""

    __slots__ = ("codes", "reasons", "size")

    def __init__(self, size: int) -> None:
        self.size = size
        self.codes: Codes | None = None
        self.reasons: dict[tuple[str, str], int] = {}

    def add(self, rows: Mask, field_name: str, message: str) -> None:
        """Fail `rows`. The message says what is accepted; it names no value, as many rows share it."""
        if not np.count_nonzero(rows):
            return
        if self.codes is None:
            self.codes = np.full(self.size, -1, np.intp)
        code = self.reasons.setdefault((field_name, message), len(self.reasons))
        self.codes[rows & (self.codes < 0)] = code

    @property
    def failed(self) -> Mask:
        return np.zeros(self.size, np.bool_) if self.codes is None else self.codes >= 0

    @property
    def count(self) -> int:
        return 0 if self.codes is None else int(np.count_nonzero(self.codes >= 0))

    def take(self, rows: slice | Mask | Codes, size: int) -> Faults:
        """The faults of `size` chosen rows."""
        taken = Faults(size)
        if self.codes is not None:
            taken.codes, taken.reasons = self.codes[rows], self.reasons
        return taken

    def put(self, rows: slice, part: Faults) -> None:
        """Take over the faults of a batch of those rows."""
        if part.codes is None or not part.count:
            return
        if self.codes is None:
            self.codes = np.full(self.size, -1, np.intp)
        own = [self.reasons.setdefault(reason, len(self.reasons)) for reason in part.reasons]
        self.codes[rows] = np.array([*own, -1])[part.codes]

    def messages(self) -> Labels:
        """The `error` column."""
        codes = np.full(self.size, -1, np.intp) if self.codes is None else self.codes
        return Labels(codes, [f"{name}: {message}" for name, message in self.reasons])

    def left_out(self, row_numbers: Codes) -> list[str]:
        """A line for each reason, for an answer that has no row to carry it."""
        codes = self.messages().codes
        return [
            f"Left out {rows.size:,} of the sections, the first in row {rows[0]:,}. {name}: {message}"
            for (name, message), code in self.reasons.items()
            if (rows := row_numbers[codes == code]).size
        ]

    def raise_if_any(self, row_numbers: NDArray[Any] | None = None) -> None:
        """Rows are named by `row_numbers`, or else counted from 0."""
        if self.codes is None or not (rows := np.flatnonzero(self.codes >= 0)).size:
            return
        reasons = list(self.reasons)
        listed = [
            Problem(row if row_numbers is None else int(row_numbers[row]), *reasons[self.codes[row]])
            for row in rows[:MOST_PROBLEMS_LISTED].tolist()
        ]
        raise InputError.of(listed, rows.size)


@dataclass(slots=True)
class Sections:
    """Columns by field name, in standard units. NaN is a missing number; an absent column is all missing.

    The arrays may be the caller's own, so nothing writes to them.
    """

    size: int
    numbers: dict[str, Floats]
    labels: dict[str, Labels]
    faults: Faults = field(init=False)

    def __post_init__(self) -> None:
        self.faults = Faults(self.size)

    @classmethod
    def of(cls, columns: Mapping[str, Iterable[Any]]) -> Self:
        """From clean columns of equal length under their standard names."""
        numbers, labels, size = {}, {}, 0
        for name, column in columns.items():
            values = list(column)
            size = len(values)
            if any(isinstance(value, str) for value in values):
                labels[name] = Labels.of(values)
            else:
                numbers[name] = np.array(values, np.float64)
        return cls(size, numbers, labels)

    @classmethod
    def stacked(cls, parts: Sequence[Sections]) -> Sections:
        """One after another. A column that a part lacks is missing in its rows."""
        if len(parts) == 1:
            return parts[0]
        numbers = dict.fromkeys(name for part in parts for name in part.numbers)
        labels = dict.fromkeys(name for part in parts for name in part.labels)
        whole = cls(
            sum(part.size for part in parts),
            {name: np.concatenate([part.number(name) for part in parts]) for name in numbers},
            {name: Labels.stacked([part.label(name) for part in parts]) for name in labels},
        )
        start = 0
        for part in parts:
            whole.faults.put(slice(start, start := start + part.size), part.faults)
        return whole

    def __contains__(self, name: str) -> bool:
        return name in self.numbers or name in self.labels

    def number(self, name: str) -> Floats:
        values = self.numbers.get(name)
        return np.full(self.size, np.nan) if values is None else values

    def has_any(self, names: Iterable[str]) -> Mask:
        """Whether each row has a number in at least one of these columns."""
        found = np.zeros(self.size, np.bool_)
        for name in names:
            found |= ~np.isnan(self.number(name))
        return found

    def label(self, name: str) -> Labels:
        return self.labels.get(name) or Labels(np.full(self.size, -1, np.intp), ())

    def take(self, rows: slice | Mask | Codes) -> Sections:
        size = len(range(self.size)[rows] if isinstance(rows, slice) else np.arange(self.size)[rows])
        taken = Sections(
            size,
            {name: values[rows] for name, values in self.numbers.items()},
            {name: values[rows] for name, values in self.labels.items()},
        )
        taken.faults = self.faults.take(rows, size)
        return taken
