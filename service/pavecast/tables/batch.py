"""Some rows of a table, once they have been read."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from pavecast.columns import Codes, Sections
from pavecast.results import Column
from pavecast.tables.cells.text import as_text, read_labels


@dataclass(slots=True)
class Batch:
    """The rows as they came, as a job takes them, and their numbers as the user sees them in the file."""

    kept: pl.DataFrame
    sections: Sections
    row_numbers: Codes
    id_header: str | None
    # Of the direction and the lane, where they only tell sections apart.
    key_headers: Mapping[str, str] = field(default_factory=dict)

    def ids(self) -> list[Any] | None:
        """The ids as text, or None if the table has no such column."""
        return None if self.id_header is None else as_text(self.kept[self.id_header]).to_list()

    def with_keys(self, works: Mapping[str, Column]) -> dict[str, Column]:
        """With each `row`'s direction and lane as they were written. Text such as NB is read as a hash."""
        rows = self.row_numbers.searchsorted(np.asarray(works["row"]))
        keys = {name: read_labels(self.kept[header])[rows] for name, header in self.key_headers.items()}
        return {**works, **keys}

    def take(self, rows: slice | Codes) -> Batch:
        return self.answered(rows, self.sections.take(rows))

    def answered(self, rows: slice | Codes | None, sections: Sections) -> Batch:
        """Only the rows that `Job.gather` chose."""
        if rows is None:
            return self
        return replace(self, kept=self.kept[rows], sections=sections, row_numbers=self.row_numbers[rows])
