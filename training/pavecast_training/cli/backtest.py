"""`pavecast backtest`."""

import sys
from pathlib import Path
from typing import Annotated

import polars as pl
from cyclopts import Parameter, validators

from pavecast.checks import check
from pavecast.cli.flags import USUAL_TABLE, TableFile, TableFlags
from pavecast.cli.terminal import plain_console, rows_table
from pavecast.columns import Sections
from pavecast.errors import InputError
from pavecast.fields import FIELDS
from pavecast.jobs.forecast import ForecastJob
from pavecast.model import load
from pavecast.tables.formats import format_to_write
from pavecast.tables.options import TableOptions
from pavecast.tables.reading import print_notes, read_sections
from pavecast.tables.writing import write_table
from pavecast_training.cli.progress import progress_bar
from pavecast_training.growth.backtest import (
    OF_A_FITTED_MODEL,
    ON_UNSEEN_SITES,
    Backtest,
    headline,
    of_model,
    score_tables,
    with_short_headers,
)
from pavecast_training.growth.part import fit_growth
from pavecast_training.roughness.surveys import fault_notes, training_fields, training_table
from pavecast_training.synthetic import SYNTHETIC_FIELD, is_synthetic


def backtest(
    file: TableFile,
    /,
    *,
    model: str | None = None,
    out: Path | None = None,
    seed: Annotated[int, Parameter(validator=validators.Number(gte=0, lt=2**32))] = 0,
    table: TableFlags = USUAL_TABLE,
) -> None:
    """Forecast each survey in your history from the earlier ones, and compare with two simple rules.

    Parameters
    ----------
    file
        Repeat surveys with id, surface, age_years, iri_m_km and traffic; site and survey_date help.
    model
        Test this model as it stands. Without it, growth is fitted to the file, in five folds by site.
    out
        A file for the scores. Without it they go to standard output.
    seed
        Chooses the folds.
    """
    if out and out.resolve() == file.resolve():
        raise InputError(f"--out would replace the surveys in {file}; name another file")
    if out:
        format_to_write(out)
    tests, notes = _of_a_model(file, model, table) if model else _of_the_method(file, seed, table)
    if not tests:
        raise InputError(" ".join(["There are too few repeat surveys to test.", *notes]))
    rows = [
        row
        for test in tests
        for horizon, chosen in (headline(test.pairs), *test.by_horizon())
        for row in test.compared(horizon, chosen)
    ]
    if out or not sys.stdout.isatty():
        write_table(pl.DataFrame(rows, schema_overrides={"coverage_percent": pl.Float64}), out)
    else:
        console = plain_console()
        for scores in score_tables(tests, "").values():
            console.print(
                rows_table([with_short_headers(row) for row in scores.rows], f"{scores.title}, m/km")
            )
    print_notes([OF_A_FITTED_MODEL if model else ON_UNSEEN_SITES, *notes])


def _of_the_method(file: Path, seed: int, options: TableOptions) -> tuple[list[Backtest], list[str]]:
    surveys = training_table(read_sections(file, training_fields(()), options))
    with progress_bar("Back-testing") as progress:
        growth = fit_growth(surveys.sections, seed, progress)
    return growth.backtests, [*growth.notes, *surveys.notes, *_if_synthetic(surveys.sections)]


def _of_a_model(file: Path, model: str, options: TableOptions) -> tuple[list[Backtest], list[str]]:
    job = load(model).job("forecast")
    assert isinstance(job, ForecastJob)
    fields = (*job.fields, FIELDS["id"].as_required(), FIELDS["site"], SYNTHETIC_FIELD)
    sections = read_sections(file, fields, options)
    check(sections, (*fields, FIELDS["iri_m_km"].as_required()))
    tests, notes = of_model(sections, job)
    notes += [] if tests else ["A test needs two surveys of one id within one surfacing period."]
    return tests, [*notes, *fault_notes(sections), *_if_synthetic(sections, job.synthetic)]


def _if_synthetic(sections: Sections, model_is: bool = False) -> list[str]:
    return ["These scores come from synthetic data."] if model_is or is_synthetic(sections) else []
