"""`pavecast iri`, `forecast` and `lanes`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from pavecast.cli.flags import USUAL_TABLE, OutFile, OutFormat, TableFile, TableFlags
from pavecast.cli.output import Destination, finish, progress, refuse_overwriting
from pavecast.cli.reading import print_briefly
from pavecast.cli.summary import print_summary
from pavecast.jobs.contract import Options
from pavecast.jobs.forecast.options import ForecastOptions
from pavecast.jobs.lanes import LanesOptions
from pavecast.model import load
from pavecast.tables.formats import FormatName, format_to_write
from pavecast.tables.joining import summary_frame
from pavecast.tables.layout import Wanted
from pavecast.tables.options import TableOptions
from pavecast.tables.report import Report
from pavecast.tables.scoring import RunCounts, refuse_if_too_long, scored_frames
from pavecast.tables.sources.source import Origin
from pavecast.tables.table import open_table
from pavecast.tables.writing import whole_file, write_frames

ModelName = Annotated[str, Parameter(help="A shipped model's name, or a model's folder.")]
SummaryFile = Annotated[Path | None, Parameter(help="A file to write the network summary to.")]


def iri(
    file: TableFile,
    /,
    *,
    model: ModelName,
    out: OutFile = None,
    format: OutFormat = None,
    options: Annotated[Options | None, Parameter(name="*")] = None,
    table: TableFlags = USUAL_TABLE,
) -> None:
    """Predict roughness from age and traffic."""
    _score("iri", file, model, out, format, options, table)


def forecast(
    file: TableFile,
    /,
    *,
    model: ModelName,
    out: OutFile = None,
    format: OutFormat = None,
    summary: SummaryFile = None,
    options: Annotated[ForecastOptions | None, Parameter(name="*")] = None,
    table: TableFlags = USUAL_TABLE,
) -> None:
    """Forecast each section from its surveys. The network summary goes to standard error."""
    _score("forecast", file, model, out, format, options, table, summary)


def lanes(
    file: TableFile,
    /,
    *,
    model: ModelName,
    out: OutFile = None,
    format: OutFormat = None,
    options: Annotated[LanesOptions | None, Parameter(name="*")] = None,
    table: TableFlags = USUAL_TABLE,
) -> None:
    """Predict the unsurveyed lanes from the surveyed one."""
    _score("lanes", file, model, out, format, options, table)


def _score(
    job_name: str,
    file: Path,
    model: str,
    out: Path | None,
    format_name: FormatName | None,
    given: Options | None,
    table_options: TableOptions,
    summary_file: Path | None = None,
) -> None:
    destination = Destination.of(out, format_name)
    refuse_overwriting(file, out, summary_file)
    job = (loaded := load(model)).job(job_name)
    options = given or job.options()
    counts = RunCounts(summary=job.summary(options))
    with ExitStack() as stack:
        # Opened first, so that a summary that cannot be written stops the run before the work.
        if summary_file:
            summary_form, summary_sink = (
                format_to_write(summary_file),
                stack.enter_context(whole_file(summary_file)),
            )
        table = stack.enter_context(open_table(file, Wanted.by(job, options), table_options))
        # A history has far fewer answers than rows.
        if not (job.histories and {"id", "survey_date"} <= table.reader.layout.places.keys()):
            refuse_if_too_long(table, destination.form, job.rows_each)
        with progress(destination) as show_progress:
            frames = scored_frames(table, job, options, destination.form.nested, counts, show_progress)
            destination.write(
                frames, table, table_options, Report(loaded.card, job, options, lambda: counts.summary)
            )
        if counts.summary is not None:
            print_summary(counts.summary, options.group_column)
            if summary_file:
                years = summary_frame(counts.summary.rows())
                write_frames(iter([years]), summary_sink, summary_form, Origin(), table_options)
    print_briefly(table.reader.reading())
    finish("Scored", table, counts)
