"""`pavecast iri`, `forecast` and `lanes`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from pavecast.cli.flags import USUAL_TABLE, OutFile, OutFormat, TableFile, TableFlags
from pavecast.cli.output import Destination, finish, progress, refuse_overwriting
from pavecast.cli.reading import print_briefly
from pavecast.cli.side_files import NO_RECORDS, RecordFiles, side_tables_in
from pavecast.cli.summary import print_plan, print_summary
from pavecast.errors import InputError
from pavecast.jobs.contract import Options
from pavecast.jobs.forecast.options import ForecastOptions
from pavecast.jobs.lanes import LanesOptions
from pavecast.model import load
from pavecast.tables.formats import format_to_write
from pavecast.tables.headers.layout import Wanted
from pavecast.tables.options import TableOptions
from pavecast.tables.scoring import RunCounts, refuse_if_too_long, scored_frames
from pavecast.tables.several import open_tables
from pavecast.tables.side_tables import read_side_tables
from pavecast.tables.sinks.joining import summary_frame
from pavecast.tables.sinks.run_description import RunDescription
from pavecast.tables.sinks.writing import write_table
from pavecast.tables.table import print_notes

ModelName = Annotated[str, Parameter(help="A shipped model's name, or a model's folder.")]
SummaryFile = Annotated[Path | None, Parameter(help="A file to write the network summary to.")]
PlanFile = Annotated[Path | None, Parameter(help="A file to write the survey plan to. It needs a limit.")]
PreviousFiles = Annotated[
    tuple[Path, ...], Parameter(help="An earlier survey of any lanes. It may be repeated.", negative="")
]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Run:
    model: ModelName
    out: OutFile = None
    format: OutFormat = None
    allow_failed_rows: Annotated[
        bool, Parameter(help="Exit with 0 although some rows have an error, unless all do.", negative="")
    ] = False


def iri(
    file: TableFile,
    /,
    *,
    run: Run,
    options: Annotated[Options | None, Parameter(name="*")] = None,
    table: TableFlags = USUAL_TABLE,
) -> None:
    """Predict roughness from age and traffic."""
    _score("iri", (file,), run, options, table, None, {})


def forecast(
    file: TableFile,
    /,
    *more_files: Annotated[Path, Parameter(help="More surveys of the same sections, by id.")],
    run: Run,
    records: RecordFiles = NO_RECORDS,
    summary: SummaryFile = None,
    options: Annotated[ForecastOptions | None, Parameter(name="*")] = None,
    table: TableFlags = USUAL_TABLE,
) -> None:
    """Forecast each section from its surveys. The network summary goes to standard error."""
    _score("forecast", (file, *more_files), run, options, table, summary, records.by_name())


def lanes(
    file: TableFile,
    /,
    *,
    run: Run,
    previous: PreviousFiles = (),
    plan: PlanFile = None,
    options: Annotated[LanesOptions | None, Parameter(name="*")] = None,
    table: TableFlags = USUAL_TABLE,
) -> None:
    """Predict the unsurveyed lanes from the surveyed one."""
    _score("lanes", (file,), run, options, table, plan, {"previous": previous})


def _score(
    job_name: str,
    files: Sequence[Path],
    run: Run,
    given: Options | None,
    table_options: TableOptions,
    summary_file: Path | None,
    side_files: Mapping[str, Sequence[Path]],
) -> None:
    destination = Destination.of(run.out, run.format)
    if summary_file:
        format_to_write(summary_file)
    for source in (*files, *(path for paths in side_files.values() for path in paths)):
        refuse_overwriting(source, run.out, summary_file)
    job = (loaded := load(run.model)).job(job_name)
    options = given or job.options()
    tables, table_options, notes = read_side_tables(
        side_tables_in(side_files), job.side_columns_read(options), job.fields, table_options
    )
    job = job.with_tables(tables) if tables else job
    counts = RunCounts(summary=(summary := job.summary(options)))
    if summary_file and summary is None:
        raise InputError("A survey plan needs a limit, such as --limit-iri-m-km 2.7")

    def write_summary() -> None:
        if summary and summary_file:
            write_table(summary_frame(summary.rows()), summary_file, table_options)

    with open_tables(files, Wanted.by(job, options), table_options) as table:
        # A history has far fewer answers than rows.
        if not (job.histories and {"id", "survey_date"} <= table.reader.layout.matches.keys()):
            refuse_if_too_long(table, destination.form, job.rows_each)
        with progress(destination) as show_progress:
            frames = scored_frames(table, job, options, destination.form.nested, counts, show_progress)
            report = RunDescription(loaded.card, job, options, summary)
            destination.write(frames, table.origin, table_options, report, write_summary)
    if summary is not None and job_name == "lanes":
        print_plan(summary, table_options.written_units)
    elif summary is not None:
        print_summary(summary, options.group_column, table_options.written_units)
    print_briefly(table.reader.reading())
    print_notes([*notes, *job.notes()])
    finish("Scored", table, counts, run.allow_failed_rows)
