"""Reads the surveys that a command learns from or tests on, with their works and traffic."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pavecast.cli.side_files import RecordFiles, side_tables_in
from pavecast.columns import Sections
from pavecast.fields import FIELDS, Field
from pavecast.history.side_records import SIDE_TABLES, SideRecords
from pavecast.jobs.forecast.job import ForecastJob
from pavecast.tables.headers.layout import Wanted
from pavecast.tables.options import TableOptions
from pavecast.tables.several import read_surveys
from pavecast.tables.side_tables import read_side_tables
from pavecast.tables.table import print_notes
from pavecast.wear import INDICES
from pavecast_training.synthetic import SYNTHETIC_FIELD


def joined_surveys(
    files: Sequence[Path],
    records: RecordFiles,
    fields: Sequence[Field],
    options: TableOptions,
    by: str | None = None,
) -> Sections:
    """Not yet checked. What did not join goes to standard error."""
    tables, options, notes = read_side_tables(side_tables_in(records.by_name()), SIDE_TABLES, fields, options)
    fields = [replace(x, required=False) if records.works and x.name == "surface" else x for x in fields]
    indices = tuple(field.name for field in fields if field.name in INDICES)
    needs = (indices, *[("id",)] * bool(tables))
    sections = read_surveys(
        files, Wanted(tuple(fields), needs, group_column=by, takes_later_works=True), options
    )
    if tables:
        (joins := SideRecords(tables)).join(sections)
        print_notes([*notes, *joins.notes()])
    return sections


def fields_to_test(job: ForecastJob) -> list[Field]:
    return [*job.fields, FIELDS["site"], SYNTHETIC_FIELD]
