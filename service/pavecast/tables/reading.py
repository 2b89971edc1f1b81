"""How a table was read, as data: each sheet and column, and the questions that are still open."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from pavecast.errors import InputError
from pavecast.fields import Field
from pavecast.units import Unit, name_in, reading_in_words, stem_of

Why = Literal["named", "mapped", "assumed", "unread"]
SheetUse = Literal["read", "skipped"]
_LONGEST_HEADER_SHOWN = 100


@dataclass(frozen=True)
class Answer:
    """Giving each of `values` to the table option `option` settles a question."""

    label: str
    option: str
    values: tuple[str, ...]

    @classmethod
    def mapping(cls, header: str, name: str, in_words: str = "") -> Answer:
        shown = " ".join(header.split())[:_LONGEST_HEADER_SHOWN]
        label = f"Read “{shown}” as {in_words or name}" if name else f"Leave “{shown}” unread"
        return cls(label, "column", (f"{' '.join(header.split())}={name}",))

    @classmethod
    def reading(cls, header: str, field: Field, unit: Unit | None) -> Answer:
        """With no unit, the header's own or the usual one is still checked against the values."""
        name = name_in(field, unit) if unit else stem_of(field)
        return cls.mapping(header, name, reading_in_words(field, unit))

    @classmethod
    def choice(cls, option: str, value: str) -> Answer:
        return cls(f"Use {option.replace('_', ' ')} {value}", option, (value,))

    @classmethod
    def together(cls, label: str, answers: Sequence[Answer]) -> Answer:
        return cls(label, answers[0].option, tuple(value for answer in answers for value in answer.values))

    def __str__(self) -> str:
        """The flags to add, ready to paste into a shell."""
        texts = (value if len(value) < 200 else f"{value[:100]}...{value[-40:]}" for value in self.values)
        quoted = (shlex.quote(text) if text.isprintable() else repr(text) for text in texts)
        return " ".join(f"--{self.option.replace('_', '-')} {text}" for text in quoted)


@dataclass(frozen=True)
class Question:
    """`text` states the doubt, and `advice` the answers as flags. `header` is any column in doubt."""

    text: str
    answers: tuple[Answer, ...] = ()
    header: str | None = None
    advice: str = ""

    def __str__(self) -> str:
        if self.advice or not self.answers:
            return self.text + self.advice
        first, *others = self.answers
        stem = first.values[0].rpartition("=")[0] + "="
        # Other readings of the same column are given by their endings alone.
        alike = [
            x for x in others if x.option == "column" and x.values[0].startswith(stem) and x.values[0] != stem
        ]
        endings = f" (or {', '.join(x.values[0][len(stem) - 1 :] for x in alike)})" if alike else ""
        rest = "".join(f"{',' * bool(alike)} or {x}" for x in others if x not in alike)
        return f"{self.text}; add {first}{endings}{rest}"


@dataclass(frozen=True)
class ColumnReading:
    """The header `named` its field and any unit, or the user `mapped` it, or its unit is `assumed`."""

    header: str
    field: str | None
    unit: str | None
    why: Why
    samples: list[str]


@dataclass(frozen=True)
class Reading:
    """`sheets` says which sheet or layer was read. `options`, the user's, read the next such table too."""

    sheets: dict[str, SheetUse] = field(default_factory=dict)
    columns: list[ColumnReading] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)

    def as_data(self) -> dict[str, Any]:
        questions = [
            {"text": one.text, "header": one.header}
            | {"answers": [asdict(answer) | {"values": list(answer.values)} for answer in one.answers]}
            for one in self.questions
        ]
        return asdict(self) | {"questions": questions}


class QuestionError(InputError):
    """The table cannot be read until these are answered."""

    def __init__(self, *questions: Question, so_far: Reading | None = None) -> None:
        super().__init__(". ".join(map(str, questions)))
        self.questions = questions
        self.reading = (so_far or Reading(questions=list(questions))).as_data()


@contextmanager
def collecting(questions: list[Question]) -> Iterator[None]:
    """One column's question does not stop the others from being asked."""
    try:
        yield
    except QuestionError as error:
        questions += [question for question in error.questions if question not in questions]
