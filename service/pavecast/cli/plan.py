"""`pavecast plan`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from pavecast.cli.flags import USUAL_TABLE, TableFile, TableFlags
from pavecast.cli.output import Destination, finish, refuse_overwriting
from pavecast.cli.reading import print_briefly
from pavecast.cli.score import Run
from pavecast.cli.side_files import NO_RECORDS, RecordFiles, side_tables_in
from pavecast.cli.summary import print_scenarios
from pavecast.jobs.plan.options import PlanOptions
from pavecast.model import load
from pavecast.network.programme import planning
from pavecast.tables.formats import format_to_write
from pavecast.tables.headers.layout import Wanted
from pavecast.tables.options import TableLimits
from pavecast.tables.scoring import RunCounts
from pavecast.tables.several import open_tables
from pavecast.tables.side_tables import read_side_tables
from pavecast.tables.sinks.joining import columns_frame, summary_frame
from pavecast.tables.sinks.run_description import RunDescription
from pavecast.tables.sinks.writing import write_table
from pavecast.tables.sources.source import Origin
from pavecast.tables.table import print_notes


def plan(
    file: TableFile,
    /,
    *more_files: Annotated[Path, Parameter(help="More surveys of the same sections, by id.")],
    run: Run,
    treatments: Annotated[
        Path, Parameter(help="Treatments, with treatment, cost_per_km and what each suits.")
    ],
    options: Annotated[PlanOptions, Parameter(name="*", negative=())],
    records: RecordFiles = NO_RECORDS,
    summary: Annotated[Path | None, Parameter(help="A file for each budget's results, year by year.")] = None,
    table: TableFlags = USUAL_TABLE,
) -> None:
    """Choose the works that a budget buys. The network's condition goes to standard error."""
    destination, files = Destination.of(run.out, run.format), (file, *more_files)
    side_files = records.by_name() | {"treatments": [treatments]}
    if summary:
        format_to_write(summary)
    for source in (*files, *(path for paths in side_files.values() for path in paths)):
        refuse_overwriting(source, run.out, summary)
    job = (loaded := load(run.model)).planner()
    tables, table_options, notes = read_side_tables(
        side_tables_in(side_files), job.side_tables, job.fields, table
    )
    job = job.with_tables(tables)
    with open_tables(files, Wanted.by(job, options), table_options) as surveys:
        batch = surveys.whole(TableLimits())
    counts = RunCounts(earlier_rows=batch.sections.size)
    batch = batch.answered(*job.gather(batch.sections))
    found = planning.plan(job, batch.sections, batch.row_numbers, options)
    counts.add_rows(batch.sections.faults, batch.row_numbers)
    counts.earlier_rows -= counts.rows

    def write_summary() -> None:
        if summary:
            write_table(summary_frame(found.rows()), summary, table_options)

    works = columns_frame(batch.with_keys(found.works))
    report = RunDescription(loaded.card, job, options, found)
    destination.write(iter([works]), Origin(keys=("id",)), table_options, report, write_summary)
    print_scenarios(found.rows(), table.written_units)
    print_briefly(surveys.reader.reading())
    print_notes([*notes, *job.notes(), *found.notes()])
    finish("Planned", surveys, counts, run.allow_failed_rows)
