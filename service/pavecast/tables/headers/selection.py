"""The rows that the option `only` chooses."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from pavecast.errors import InputError, quoted
from pavecast.tables.cells.text import read_labels
from pavecast.tables.headers.layout import header_named
from pavecast.tables.headers.vocabulary import Vocabulary
from pavecast.tables.sources.source import Chunk


class Selection(NamedTuple):
    """By header, the texts that a row may have there. Case and the spaces around a text do not matter."""

    texts: dict[str, list[str]]

    @classmethod
    def of(cls, given: Sequence[str], headers: Sequence[str], vocabulary: Vocabulary) -> Self:
        texts: dict[str, list[str]] = {}
        for choice in given:
            name, _, text = (part.strip() for part in choice.rpartition("="))
            if not (name and text):
                raise InputError(f"--only takes HEADER=VALUE, such as 'District=4', not {quoted(choice)}")
            texts.setdefault(header_named(name, "only", headers, vocabulary), []).append(text)
        return cls(texts)

    def __str__(self) -> str:
        each = (f"{quoted(header)} {' or '.join(map(quoted, own))}" for header, own in self.texts.items())
        return " and ".join(each)

    def applied_to(self, chunk: Chunk) -> Chunk:
        """A damaged row stays, and fails, since its cell may be under the wrong header."""
        for header, texts in self.texts.items():
            labels, chosen = read_labels(chunk.cells[header]), {text.casefold() for text in texts}
            is_other = np.array([*(name.casefold() not in chosen for name in labels.names), True])
            chunk = chunk.without(np.flatnonzero(is_other[labels.codes] & ~chunk.is_damaged))
        return chunk
