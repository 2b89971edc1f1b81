"""What every job offers to the transports."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, Self

import numpy as np
import pydantic

from pavecast.checks import check
from pavecast.columns import Codes, Labels, Sections
from pavecast.fields import IN_MI_PER_M_KM, Field
from pavecast.options import parse_options
from pavecast.results import Flag, Output, Results

if TYPE_CHECKING:
    from pavecast.history.gathering import Histories

# A batch's result has about this many cells, which bounds memory whatever the job and the years.
CELLS_A_BATCH = 2**20
GROUP = "summary.group"
SummaryRow = dict[str, str | float | int | None]


class Options(pydantic.BaseModel):
    """Settings of one call. They are the same in a JSON body, a query, a command and a Python call.

    So each must be able to come from plain text, and the whole must be hashable.
    """

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    iri_unit: Literal["m_km", "in_mi"] = pydantic.Field("m_km", description="The unit of IRI in the results.")

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        return parse_options(cls, given)

    @property
    def group_column(self) -> str | None:
        """The user's column whose text a transport is to hand over as the labels `GROUP`."""
        return None

    @property
    def per_m_km(self) -> float:
        """What an IRI in m/km is multiplied by in the results."""
        return IN_MI_PER_M_KM if self.iri_unit == "in_mi" else 1.0

    def result_name(self, name: str) -> str:
        return name.replace("iri_m_km", f"iri_{self.iri_unit}")


class SummaryTable(Protocol):
    """A table of totals, with what the user should know about them."""

    def rows(self, *, whole_network: bool = False) -> list[SummaryRow]: ...

    def notes(self) -> list[str]: ...


class Summary(SummaryTable, Protocol):
    """Totals over many batches of results."""

    def add(self, sections: Sections, results: Results) -> None: ...


class Job[OptionsT: Options](ABC):
    """One question that a model answers. A section's result never depends on the other sections."""

    name: ClassVar[str]
    options: type[OptionsT]
    # What a section may hold, with its `id` only if the job reads that: the transports hand it back.
    fields: tuple[Field, ...]
    # Besides the required fields, a table needs at least one column from each of these groups.
    alternatives: tuple[tuple[str, ...], ...] = ()
    # Every column that a result can have, with IRI in m/km.
    outputs: tuple[Output, ...]
    # A good section, for the API document, the page and the check at start-up.
    example: dict[str, Any]
    synthetic: bool
    rows_each: int = 1
    # Set where a table's rows of other lanes are to be left out.
    surveyed_lane: int | None = None
    # Set where several rows can be surveys of one section.
    histories: Histories | None = None
    # Whether a surfacing date may lie after the survey.
    takes_later_works = False
    # The tables that may come beside the sections, by name, with the fields of each.
    side_tables: Mapping[str, tuple[Field, ...]] = MappingProxyType({})

    def with_tables(self, tables: Mapping[str, Sections]) -> Self:
        """A copy of the job that also answers from these side tables, which are not yet checked."""
        return self

    def notes(self) -> list[str]:
        """What the user should know about the side tables, such as the rows that could not be used."""
        return []

    def columns_read(self, options: OptionsT) -> tuple[tuple[Field, ...], tuple[tuple[str, ...], ...]]:
        """The `fields` and `alternatives` that a table is read for, under these options."""
        return self.fields, self.alternatives

    def side_columns_read(self, options: OptionsT) -> Mapping[str, tuple[Field, ...]]:
        """The `side_tables` as they are read under these options."""
        return self.side_tables

    def gather(self, sections: Sections) -> tuple[Codes | None, Sections]:
        """The places of the rows that get an answer, or None for all, and those rows for `run`."""
        return self.histories.gather(sections) if self.histories else (None, sections)

    def prepare(self, sections: Sections, options: OptionsT) -> None:  # noqa: B027
        """Fill in what the side tables give under these options, before the rows are checked."""

    def run(self, sections: Sections, options: OptionsT) -> Results:
        """Answer each good row. A bad row is recorded in the faults, and stops nothing."""
        self.prepare(sections, options)
        check(sections, self.fields)
        results = self.predict(sections, options)
        if self.synthetic:
            results.flags |= np.uint16(Flag.SYNTHETIC_MODEL)
        if results.faults.codes is not None:
            _blank_failed_rows(results)
        if options.iri_unit == "in_mi":
            results.columns = {
                options.result_name(name): column * IN_MI_PER_M_KM
                if "iri_m_km" in name and isinstance(column, np.ndarray) and column.dtype.kind == "f"
                else column
                for name, column in results.columns.items()
            }
        return results

    def run_in_batches(
        self, sections: Sections, options: OptionsT, kept_columns: int = 0
    ) -> Iterator[tuple[slice, Sections, Results]]:
        """At least one. `kept_columns` is the number that the caller lays beside each result row."""
        width = kept_columns + self.cells_each(options)
        step = max(1, CELLS_A_BATCH // (self.rows_each * width))
        for start in range(0, sections.size or 1, step):
            rows = slice(start, start + step)
            batch = sections if sections.size <= step else sections.take(rows)
            yield rows, batch, self.run(batch, options)

    @abstractmethod
    def predict(self, sections: Sections, options: OptionsT) -> Results:
        """Compute fresh arrays from checked columns. Failed rows hold NaN, and what they yield is dropped.

        Which columns come back depends on the model and the options alone, never on the rows.
        """

    def years_each(self, options: OptionsT) -> int:
        """How many values a yearly column holds for one row."""
        return 1

    def cells_each(self, options: OptionsT) -> int:
        """About how many values a result row holds."""
        return len(self.outputs)

    def work_each(self, options: OptionsT, given_fields: Collection[str]) -> int:
        """Roughly, the time that a section takes, in plain result rows."""
        return self.rows_each

    def summary(self, options: OptionsT) -> Summary | None:
        """An empty network summary, if this job has one."""
        return None


def _blank_failed_rows(results: Results) -> None:
    failed = results.faults.failed.repeat(results.rows_each)
    results.flags[failed] = 0
    for column in results.columns.values():
        if isinstance(column, Labels):
            column.codes[failed] = -1
        elif column.dtype.kind == "f":
            column[failed] = np.nan
