"""Several files of surveys as one table, as when each index comes in a file of its own."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl

from pavecast.columns import Sections
from pavecast.fields import DAYS_A_YEAR
from pavecast.jobs.traffic import TRAFFIC_FORMS
from pavecast.tables.cells.text import as_text, without_objects
from pavecast.tables.headers.layout import Wanted
from pavecast.tables.options import TableLimits, TableOptions
from pavecast.tables.scoring import RunCounts
from pavecast.tables.side_tables import errors_named
from pavecast.tables.sources.source import Chunk, Damage, Origin, Source
from pavecast.tables.standard import standard_frame
from pavecast.tables.table import Table, open_table, print_notes
from pavecast.wear import INDICES

_KEYS = ("id", "direction", "lane")
_SOURCE, _DAY, _PLACE, _FILE = "source_row", "\0day", "\0place", "\0file"


@contextmanager
def open_tables(paths: Sequence[Path], wanted: Wanted, options: TableOptions) -> Iterator[Table]:
    """One file is read a chunk at a time. Several are held whole, in standard names and units."""
    if len(paths) == 1:
        with open_table(paths[0], wanted, options) as table:
            yield table
        return
    fields = tuple(
        replace(field, required=field.name == "id", expected="", choices=()) for field in wanted.fields
    )
    of_each = wanted._replace(fields=fields, alternatives=(), group_column=None)
    frames, notes, geometry = [], [], None
    for path in paths:
        with (
            errors_named(path.name),
            open_table(path, of_each, options.sharing([*options.column, *options.value])) as table,
        ):
            batch = table.whole(TableLimits())
            frame = without_objects(standard_frame(table, batch, fields, RunCounts()))
            frames.append(
                frame.with_columns(
                    (f"{path.name}, row " + pl.Series(batch.row_numbers).cast(pl.String)).alias(_SOURCE)
                )
            )
            notes += [f"{path.name}: {note}" for note in table.notes()]
            geometry = geometry or table.origin.geometry
    whole = _stacked(frames)
    chunk = Chunk.numbered(whole if whole["error"].count() else whole.drop("error"))
    source = Source(
        iter([chunk.marked(whole["error"].is_not_null().to_numpy(), Damage.BAD_CELL)]),
        Origin(geometry=geometry),
        notes,
    )
    # The user's options applied to the files. Their standard form needs only its units confirmed.
    settled = tuple(f"{field.name}={field.name}" for field in fields if field.name in whole.columns)
    yield Table(source, wanted, TableOptions(column=settled))


def read_surveys(paths: Sequence[Path], wanted: Wanted, options: TableOptions) -> Sections:
    """Not yet checked. Notes go to standard error."""
    with open_tables(paths, wanted, options) as table:
        sections = table.surveyed().sections
        print_notes(table.notes())
    return sections


def _stacked(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """A column that a file lacks is taken from the section's last survey before, or else its next."""
    kinds: dict[str, set[pl.DataType]] = {}
    for name, dtype in (item for frame in frames for item in frame.schema.items()):
        kinds.setdefault(name, set()).add(dtype)
    alike = [
        frame.with_columns(*(as_text(x) for x in frame if len(kinds[x.name]) > 1), pl.lit(at).alias(_FILE))
        for at, frame in enumerate(frames)
    ]
    whole = pl.concat(alike, how="diagonal")
    if "survey_date" not in kinds:
        return whole.drop(_FILE)
    keys = [key for key in _KEYS if all(key in frame.columns for frame in frames)]
    whole = (
        whole.with_row_index(_PLACE)
        .with_columns(pl.col("survey_date").cast(pl.Float64).alias(_DAY))
        .sort(_DAY, _PLACE)
    )
    years, age = pl.col(_DAY) / DAYS_A_YEAR, pl.col("age_years")

    def nearest(values: pl.Expr) -> pl.Expr:
        return values.forward_fill().backward_fill().over(keys)

    # Age and load go on with time, so what is taken is the day of surfacing and the load in a year.
    aged = years - nearest(years - age)
    taken: dict[str, pl.Expr] = {"age_years": pl.when(aged >= 0).then(aged)}
    if "age_years" in kinds:
        taken["cumulative_esal"] = nearest(pl.when(age > 0).then(pl.col("cumulative_esal") / age)) * age
    for name in sorted(kinds.keys() - {*INDICES, *_KEYS, "survey_date", "error"}):
        if lacking := [at for at, frame in enumerate(frames) if _lacks(frame, name)]:
            value = pl.when(pl.col(_FILE).is_in(lacking)).then(taken.get(name, nearest(pl.col(name))))
            whole = whole.with_columns(pl.col(name).fill_null(value))
    return whole.sort(_PLACE).drop(_PLACE, _DAY, _FILE)


def _lacks(frame: pl.DataFrame, name: str) -> bool:
    """A file with one form of traffic lacks no other."""
    return set(TRAFFIC_FORMS if name in TRAFFIC_FORMS else [name]).isdisjoint(frame.columns)
