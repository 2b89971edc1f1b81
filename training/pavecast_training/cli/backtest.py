"""`pavecast backtest`."""

import sys
from pathlib import Path
from typing import Annotated

import orjson
import polars as pl
from cyclopts import Parameter, validators
from threadpoolctl import threadpool_limits

from pavecast.bundles.card import ScoreRow
from pavecast.checks import check
from pavecast.cli.flags import USUAL_TABLE, TableFile, TableFlags
from pavecast.cli.output import refuse_overwriting
from pavecast.cli.terminal import plain_console, rows_table
from pavecast.columns import Sections
from pavecast.errors import InputError
from pavecast.fields import FIELDS, IRI_MAX_M_KM, IRI_MIN_M_KM
from pavecast.jobs.forecast.job import ForecastJob
from pavecast.model import load
from pavecast.tables.formats import format_to_write
from pavecast.tables.options import TableOptions
from pavecast.tables.table import print_notes, read_sections
from pavecast.tables.writing import whole_file, write_table
from pavecast_training.cli.flags import Seed, Words
from pavecast_training.cli.progress import progress_bar
from pavecast_training.growth.backtest import Backtest
from pavecast_training.growth.part import (
    OF_A_FITTED_MODEL,
    ON_UNSEEN_SITES,
    backtests_of_model,
    fit_growth,
    score_tables,
)
from pavecast_training.growth.scores import by_horizon, by_surface, compared, headlines, with_short_headers
from pavecast_training.roughness.surveys import extra_inputs, fault_notes, training_fields, training_table
from pavecast_training.synthetic import SYNTHETIC_FIELD, is_synthetic

Thresholds = Annotated[
    tuple[float, ...], Parameter(negative=(), validator=validators.Number(gte=IRI_MIN_M_KM, lte=IRI_MAX_M_KM))
]


def backtest(
    file: TableFile,
    /,
    *,
    model: str | None = None,
    out: Path | None = None,
    json: Path | None = None,
    inputs: Words = (),
    threshold: Thresholds = (),
    since: Annotated[int | None, Parameter(validator=validators.Number(gte=1901, lte=2199))] = None,
    by: str | None = None,
    seed: Seed = 0,
    table: TableFlags = USUAL_TABLE,
) -> None:
    """Forecast each survey in your history from the earlier ones, and compare with two simple rules.

    Parameters
    ----------
    file
        Repeat surveys with id, surface, iri_m_km, and survey_date or age_years. Traffic and site help.
    model
        Test this model as it stands. Without it, growth is fitted to the file, in five folds by site.
    out
        A file for the errors by horizon. Without it they go to standard output.
    json
        A file for all the tables, as a model's card holds them. They are also shown.
    inputs
        Without --model: further numeric columns to learn from, as for training.
    threshold
        An IRI in m/km whose crossings are counted. Repeat it for several; totals use the highest.
    since
        The first year that the forward test forecasts. By default it leaves about five years.
    by
        Test the totals for each value of this column, such as district.
    seed
        Chooses the folds.
    """
    if file.resolve() in (path.resolve() for path in (out, json) if path):
        raise InputError(f"The scores would replace the surveys in {file}; name another file")
    refuse_overwriting(file, out, json)
    if out:
        format_to_write(out)
    if model and inputs:
        raise InputError("--inputs is for fitting, and --model tests a model as it stands; give one of them")
    cutoff_year = since and since - 1
    if model:
        tests, notes = _of_a_model(file, model, table, by, cutoff_year)
    else:
        extras = extra_inputs([column for listed in inputs for column in listed.split(",")])
        tests, notes = _of_the_method(
            read_sections(file, training_fields(extras), table, by), extras, seed, cutoff_year
        )
    if not tests:
        raise InputError(" ".join(["There are too few repeat surveys to test.", *notes]))
    if not any(test.forward for test in tests):
        notes.append("There is no forward test, which needs dated repeat surveys before a year and after it.")

    tables = score_tables(tests, OF_A_FITTED_MODEL if model else ON_UNSEEN_SITES, threshold, by)
    is_piped = out is None and not sys.stdout.isatty()
    if out or is_piped:
        write_table(pl.DataFrame(_errors(tests), schema_overrides={"coverage_percent": pl.Float64}), out)
    if json:
        with whole_file(json) as written:
            written.write(
                orjson.dumps(
                    {name: one.model_dump() for name, one in tables.items()}, option=orjson.OPT_INDENT_2
                )
            )
    console = plain_console(stderr=is_piped)
    for scores in tables.values():
        console.print(
            rows_table([with_short_headers(row) for row in scores.rows], scores.title),
            scores.protocol,
            "",
            sep="\n",
        )
    print_notes(notes)


def _errors(tests: list[Backtest]) -> list[ScoreRow]:
    return [
        row
        for surface, forecasts in by_surface(tests).items()
        for horizon, part in (*headlines(forecasts).items(), *by_horizon(forecasts))
        for row in compared(surface, horizon, part)
    ]


def _of_the_method(
    sections: Sections, extras: tuple[str, ...], seed: int, cutoff_year: int | None
) -> tuple[list[Backtest], list[str]]:
    surveys = training_table(sections, extras)
    with progress_bar("Back-testing") as progress, threadpool_limits(1):
        growth = fit_growth(surveys.sections, surveys.drivers, seed, progress, cutoff_year=cutoff_year)
    return growth.backtests, [*growth.notes, *fault_notes(sections), *_if_synthetic(surveys.sections)]


def _of_a_model(
    file: Path, model: str, options: TableOptions, by: str | None, cutoff_year: int | None
) -> tuple[list[Backtest], list[str]]:
    job = load(model).job("forecast")
    assert isinstance(job, ForecastJob)
    fields = [field.as_required() if field.name in ("id", "iri_m_km") else field for field in job.fields]
    fields += [FIELDS["site"], SYNTHETIC_FIELD]
    sections = read_sections(file, fields, options, by)
    check(sections, fields)
    tests, notes = backtests_of_model(sections, job, cutoff_year)
    notes += [] if tests else ["A test needs two surveys of one id within one surfacing period."]
    return tests, [*notes, *fault_notes(sections), *_if_synthetic(sections, job.synthetic)]


def _if_synthetic(sections: Sections, model_is: bool = False) -> list[str]:
    return ["These scores come from synthetic data."] if model_is or is_synthetic(sections) else []
