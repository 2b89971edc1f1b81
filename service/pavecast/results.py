"""The columns that come out of a job."""

import enum
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from pavecast.columns import Faults, Labels

if TYPE_CHECKING:
    from pavecast.jobs.forecast.outlook import Outlook

FlagBits = NDArray[np.uint16]
Column = NDArray[Any] | Labels


class Flag(enum.IntEnum):
    """A caution on a result row; its name in lower case is what users see."""

    SYNTHETIC_MODEL = 1
    EXTRAPOLATED = 2
    NO_MEASUREMENT = 4
    BEYOND_TRAINED_HORIZON = 8
    POSITION_UNKNOWN = 16
    NEEDS_SURVEY = 32
    MISSING_DRIVER = 64
    WORKS_DETECTED = 128
    ODD_SURVEY = 256
    REPEATED_ID = 512
    FAILED_BEFORE = 1024
    UNDATED_PREVIOUS = 2048
    RESURFACED = 4096


FLAG_MEANINGS = {
    Flag.SYNTHETIC_MODEL: "The model was fitted to synthetic data. Use it for trials only",
    Flag.EXTRAPOLATED: "An input lies outside the range that the model was trained on",
    Flag.NO_MEASUREMENT: "An index was not measured, so its curve is that of a typical section",
    Flag.BEYOND_TRAINED_HORIZON: "The later years reach past the repeat surveys that the model was tested on",
    Flag.POSITION_UNKNOWN: "The model has not learned this place, so the answer rests on the surveyed lane",
    Flag.NEEDS_SURVEY: "An interval straddles a limit that you gave, so survey this lane",
    Flag.MISSING_DRIVER: "Age, traffic or another input is missing, so a usual value stands in for it",
    Flag.WORKS_DETECTED: "An index improved as it does after resurfacing, so its curve starts there",
    Flag.ODD_SURVEY: "A survey is far from the others. It is set aside or, if the latest, discounted",
    Flag.REPEATED_ID: "No date tells this row from another with its id. Totals count one of them",
    Flag.FAILED_BEFORE: "This lane last measured past a limit and has no recorded works, so it cannot pass",
    Flag.UNDATED_PREVIOUS: "This survey or the previous one has no date, so the time between them is assumed",
    Flag.RESURFACED: "It was resurfaced after its last survey, so it starts from what works leave",
}


# By a row's bits: its flags' names, and the same as one text for formats that hold no list.
FLAG_NAMES: list[tuple[str, ...]] = [()]
for _flag in Flag:
    FLAG_NAMES += [(*names, _flag.name.lower()) for names in FLAG_NAMES]
FLAG_TEXTS = [";".join(names) for names in FLAG_NAMES]


@dataclass(frozen=True, slots=True)
class Output:
    """Describes a result column. A `yearly` one holds a value for each of years 0 to N."""

    name: str
    kind: Literal["number", "integer", "boolean", "text"]
    description: str
    yearly: bool = False


@dataclass(slots=True)
class Results:
    """`rows_each` result rows for each section, in the sections' order.

    A column is float64 (NaN for no value), int64, bool or `Labels`, with one entry a result row; a yearly
    column has a second axis. `flags` has one entry a result row, `faults` one a section. A failed row holds
    no predicted number and no flag.
    """

    columns: dict[str, Column]
    flags: FlagBits
    faults: Faults
    rows_each: int = 1
    # A forecast's whole distributions, which its totals are taken from.
    outlook: Outlook | None = None

    @property
    def size(self) -> int:
        return self.flags.size

    def errors(self) -> Labels:
        """The `error` column, with one entry a result row."""
        messages = self.faults.messages()
        return Labels(messages.codes.repeat(self.rows_each), messages.names)

    def of_sections(self, start: int, stop: int) -> Results:
        rows = slice(start * self.rows_each, stop * self.rows_each)
        return Results(
            {name: column[rows] for name, column in self.columns.items()},
            self.flags[rows],
            self.faults.take(slice(start, stop), stop - start),
            self.rows_each,
        )
