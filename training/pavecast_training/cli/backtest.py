"""`pavecast backtest`."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, cast

import numpy as np
import orjson
import polars as pl
from cyclopts import Parameter, validators
from threadpoolctl import threadpool_limits

from pavecast.bundles.bundle import Bundle
from pavecast.bundles.card import ScoreRow, ScoreTable
from pavecast.checks import check
from pavecast.cli.flags import USUAL_TABLE, TableFile, TableFlags
from pavecast.cli.output import refuse_overwriting
from pavecast.cli.side_files import NO_RECORDS, RecordFiles
from pavecast.cli.terminal import plain_console, rows_table
from pavecast.columns import Sections
from pavecast.errors import InputError
from pavecast.fields import FIELDS, Field
from pavecast.jobs.forecast.job import ForecastJob
from pavecast.jobs.forecast.options import ForecastOptions
from pavecast.model import load
from pavecast.tables.formats import format_to_write
from pavecast.tables.sinks.writing import whole_file, write_table
from pavecast.tables.table import print_notes
from pavecast.wear import INDICES, IRI
from pavecast_training.cli.flags import Seed, Words, split_at_commas
from pavecast_training.cli.progress import progress_bar
from pavecast_training.cli.surveys import fields_to_test, joined_surveys
from pavecast_training.growth.backtest import Backtest
from pavecast_training.growth.comparison import ROW, comparison
from pavecast_training.growth.fingerprints import were_learned
from pavecast_training.growth.part import (
    OF_A_FITTED_MODEL,
    ON_UNSEEN_SITES,
    backtests_of_model,
    fit_growth,
    score_tables,
)
from pavecast_training.growth.scores import by_horizon, by_surface, compared, headlines, with_short_headers
from pavecast_training.roughness.surveys import extra_inputs, fault_notes, training_fields, training_table
from pavecast_training.synthetic import is_synthetic

# Up to this share of new surveys can pass for known ones.
_CHANCE_SHARE = 0.08


def backtest(
    file: TableFile,
    /,
    *more_files: Path,
    model: Annotated[tuple[str, ...], Parameter(negative=(), show_default=False)] = (),
    records: RecordFiles = NO_RECORDS,
    out: Path | None = None,
    json: Path | None = None,
    inputs: Words = (),
    threshold: Annotated[tuple[str, ...], Parameter(negative=(), show_default=False)] = (),
    since: Annotated[int | None, Parameter(validator=validators.Number(gte=1901, lte=2199))] = None,
    by: str | None = None,
    seed: Seed = 0,
    table: TableFlags = USUAL_TABLE,
) -> None:
    """Forecast each survey in your history from the earlier ones, and compare with two simple rules.

    Parameters
    ----------
    file
        Repeat surveys with id, surface, an index, and survey_date or age_years. Traffic and site help.
    more_files
        More surveys of the same sections, by id.
    model
        Test this model as it stands; repeat it to compare several.
        Without it, growth is fitted to the file, in five folds by site.
    out
        A file for the errors by horizon. Without it they go to standard output.
    json
        A file for all the tables, as a model's card holds them. They are also shown.
    inputs
        Without --model: further numeric columns to learn from, as for training.
    threshold
        An IRI whose crossings are counted, in m/km or as '170 in/mi'.
        Repeat it for several; totals use the highest.
    since
        The first year that the forward test forecasts. By default it leaves about five years.
        Models are compared from this year on.
    by
        Test the totals for each value of this column, such as district.
    seed
        Chooses the folds.
    """
    files = (file, *more_files)
    thresholds_m_km = tuple(cast(float, ForecastOptions.of({"threshold": x}).threshold) for x in threshold)
    for source in (*files, *(paths[0] for paths in records.by_name().values())):
        if source.resolve() in (path.resolve() for path in (out, json) if path):
            raise InputError(f"The scores would replace the surveys in {source}; name another file")
        refuse_overwriting(source, out, json)
    if out:
        format_to_write(out)
    if model and inputs:
        raise InputError("--inputs is for fitting, and --model tests a model as it stands; give one of them")
    if model:
        by_model, notes = _of_models(
            model, lambda fields: joined_surveys(files, records, fields, table, by), since
        )
    else:
        extras = extra_inputs(split_at_commas(inputs))
        sections = joined_surveys(files, records, training_fields(extras), table, by)
        own, notes = _of_the_method(sections, extras, seed, since and since - 1)
        by_model = {"": own}
    if not all(by_model.values()):
        raise InputError(" ".join(["There are too few repeat surveys to test.", *notes]))
    if not any(test.forward for tests in by_model.values() for test in tests):
        notes.append("There is no forward test, which needs dated repeat surveys before a year and after it.")

    tables: dict[str, ScoreTable] = {}
    for name, tests in by_model.items():
        for key, one in score_tables(
            tests, OF_A_FITTED_MODEL if model else ON_UNSEEN_SITES, thresholds_m_km, by
        ).items():
            titled = one.model_copy(update={"title": f"{name}: {one.title}"})
            tables |= {f"{name}: {key}": titled} if len(by_model) > 1 else {key: one}
    for index in INDICES.values():
        if compared_models := comparison(by_model, index, since):
            tables["comparison" if index is IRI else f"comparison_{index.name}"] = compared_models[0]
            notes.append(compared_models[1])
    is_piped = out is None and not sys.stdout.isatty()
    if out or is_piped:
        write_table(
            pl.DataFrame(
                _errors(by_model), schema_overrides={"coverage_percent": pl.Float64}, infer_schema_length=None
            ),
            out,
        )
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


def _errors(by_model: Mapping[str, list[Backtest]]) -> list[ScoreRow]:
    """The model and the index have a column only where there are several."""
    indices = list(dict.fromkeys(test.series.index for tests in by_model.values() for test in tests))
    return [
        ({"model": name} if len(by_model) > 1 else {})
        | ({"index": index.name} if len(indices) > 1 else {})
        | row
        for name, tests in by_model.items()
        for index in indices
        for surface, forecasts in by_surface([x for x in tests if x.series.index is index]).items()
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


def _of_models(
    names: Sequence[str], read: Callable[[Sequence[Field]], Sections], since: int | None
) -> tuple[dict[str, list[Backtest]], list[str]]:
    models, jobs = {name: load(name) for name in names}, dict[str, ForecastJob]()
    for name, model in models.items():
        jobs[name] = cast(ForecastJob, model.job("forecast"))
    every = {field.name: field for job in jobs.values() for field in fields_to_test(job)}
    needs_surfaces = any(len(job.surfaces) > 1 for job in jobs.values())
    every |= {
        "id": FIELDS["id"].as_required(),
        "surface": replace(FIELDS["surface"], required=needs_surfaces),
    }
    table = read(list(every.values()))
    table.numbers[ROW] = np.arange(float(table.size))
    by_model, notes = {}, []
    for name, job in jobs.items():
        check(sections := table.take(np.arange(table.size)), [*job.fields, every["id"]])
        by_model[name], own = backtests_of_model(sections, job, since and since - 1)
        own += [] if by_model[name] else ["A test needs two surveys of one id within one surfacing period."]
        own += [*_if_learned(models[name].bundle, by_model[name], since), *fault_notes(sections)]
        own += _if_synthetic(sections, job.synthetic)
        notes += [f"{name}: {note}" if len(jobs) > 1 else note for note in own]
    return by_model, notes


def _if_learned(bundle: Bundle, tests: Sequence[Backtest], since: int | None) -> list[str]:
    shares = {}
    for words, forward in (("the surveys that are forecast here", False), (f"those from {since} on", True))[
        : 1 + bool(since)
    ]:
        parts = [
            (were_learned(x.series, bundle.files), own)
            for x in tests
            if (own := x.forward if forward else x.across_sites)
        ]
        if any(known is None for known, _ in parts):
            return [
                "This model does not say which surveys it learned from. The test is fair only if "
                "these are others."
            ]
        shares[words] = np.concatenate(
            [[], *(known[np.unique(own.later)] for known, own in parts if known is not None)]
        )
    told = [
        f"{known.mean():.0%} of {words}"
        for words, known in shares.items()
        if known.sum() > max(_CHANCE_SHARE * known.size, 2)
    ]
    return [
        f"The model is being scored on its own training rows: {', and '.join(told)}. That flatters it."
    ] * bool(told)


def _if_synthetic(sections: Sections, model_is: bool = False) -> list[str]:
    return ["These scores come from synthetic data."] if model_is or is_synthetic(sections) else []
