"""`pavecast calibrate`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from pavecast.cli.flags import USUAL_TABLE, TableFlags
from pavecast.cli.side_files import NO_RECORDS, RecordFiles
from pavecast.errors import InputError
from pavecast.jobs.forecast.job import ForecastJob
from pavecast.model import load
from pavecast_training.calibration.bundle import CalibrationSettings, calibrated_bundle
from pavecast_training.cli.flags import Seed, Switch, chosen_name
from pavecast_training.cli.printing import print_written
from pavecast_training.cli.surveys import fields_to_test, joined_surveys
from pavecast_training.export.folder import check_destination, write_bundle
from pavecast_training.reports.calibration import calibration_report


def calibrate(
    model: str,
    /,
    *files: Path,
    out: Path,
    records: RecordFiles = NO_RECORDS,
    rate: Annotated[float | None, Parameter(validator=validators.Number(gt=0, lte=100))] = None,
    rate_factor: Annotated[float | None, Parameter(validator=validators.Number(gte=0.02, lte=50))] = None,
    name: str | None = None,
    credit: str | None = None,
    seed: Seed = 0,
    overwrite: Switch = False,
    table: TableFlags = USUAL_TABLE,
) -> None:
    """Adapt a model's rate, spread and survey noise to a few local surveys.

    Parameters
    ----------
    model
        The parent: a shipped model's name, or a model's folder.
    files
        Repeat surveys with id and survey_date, single surveys with age_years, or both.
    out
        The folder for the calibrated model.
    rate
        The growth of IRI that you know, in m/km a year. It needs no file.
    rate_factor
        Or that growth as a multiple of the parent's, like HDM-4's roughness progression factor.
    name
        The model's name in the service. By default, the folder's.
    credit
        Whose surveys these are, for the model's card.
    seed
        Chooses the folds of the check.
    overwrite
        Replace a model that is already in the folder.
    """
    check_destination(out, overwrite=overwrite)
    if rate and rate_factor:
        raise InputError("--rate and --rate-factor say the same thing; give one of them")
    parent = load(model)
    job = parent.job("forecast")
    assert isinstance(job, ForecastJob)
    sections = joined_surveys(files, records, fields_to_test(job), table) if files else None
    source = f"From {', '.join(path.name for path in files)}." if files else "From a known rate."
    settings = CalibrationSettings(chosen_name(name, out), credit or source, rate, rate_factor, seed)
    bundle = calibrated_bundle(parent.bundle, sections, settings)
    write_bundle(bundle, out, calibration_report(bundle.card), overwrite=overwrite)
    print_written(bundle.card, out)
