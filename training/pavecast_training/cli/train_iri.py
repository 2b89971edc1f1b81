"""`pavecast train iri`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from pavecast.cli.flags import USUAL_TABLE, TableFile, TableFlags
from pavecast.cli.side_files import NO_RECORDS, RecordFiles
from pavecast.jobs.forecast.conditions import Bands
from pavecast.jobs.forecast.options import ForecastOptions
from pavecast.wear import INDICES
from pavecast_training.cli.flags import Seed, Switch, Words, chosen_name, split_at_commas
from pavecast_training.cli.printing import print_written
from pavecast_training.cli.progress import progress_bar
from pavecast_training.cli.surveys import joined_surveys
from pavecast_training.export.folder import check_destination, write_bundle
from pavecast_training.reports.roughness import roughness_report
from pavecast_training.roughness.structure import pins_by_surface
from pavecast_training.roughness.surveys import extra_inputs, training_fields, training_table
from pavecast_training.roughness.training import TrainingChoices, train_roughness

Pin = Annotated[tuple[str, ...], Parameter(negative=(), show_default=False, group="Structure")]


def train_iri(
    file: TableFile,
    /,
    *more_files: Path,
    out: Path,
    records: RecordFiles = NO_RECORDS,
    indices: Words = (),
    paper: Switch = False,
    inputs: Words = (),
    name: str | None = None,
    about: str = "",
    credit: str | None = None,
    bands: str | None = None,
    seed: Seed = 0,
    overwrite: Switch = False,
    grid: Pin = (),
    membership: Pin = (),
    order: Pin = (),
    learning: Pin = (),
    epochs: Pin = (),
    table: TableFlags = USUAL_TABLE,
) -> None:
    """Fit the growth of each index to repeat surveys, and roughness itself to age and traffic.

    Parameters
    ----------
    file
        Surveys with surface and iri_m_km or another index, and with id and survey_date, or age_years, or
        both. Traffic and site help.
    more_files
        More surveys of the same sections, by id.
    indices
        Fit only these, such as iri_m_km,rut_mm. By default, all that the table has.
    out
        The folder for the model.
    paper
        Run the Laos paper's method as published, not the default.
    inputs
        Further numeric columns to learn from, such as structural_number,precip_mm.
    name
        The model's name in the service. By default, the folder's.
    about
        Which roads these are, in a few words. It leads the model's description.
    credit
        Whose surveys these are, for the model's card.
    bands
        Condition bands for the model to carry: 23cfr490, or two limits in m/km such as 2.0,3.5.
    seed
        The same seed and table give the same model.
    overwrite
        Replace a model that is already in the folder.
    grid
        Memberships on age, load and any further inputs, such as 3x2. Each of these options can also be
        given by surface: --grid dbst=3x2 --grid ac=3x3.
    membership
        trimf, trapmf, gaussmf, gauss2mf, pimf, dsigmf or psigmf; with --paper, also gbellmf.
    order
        With --paper, each rule's output: constant (the default) or linear.
    learning
        With --paper: hybrid (the default) or backprop.
    epochs
        How many to run; the best is kept. By default 25, or 335 with --paper.
    """
    check_destination(out, overwrite=overwrite)
    name = chosen_name(name, out)
    if bands is not None:
        Bands.of(bands)
    extras = extra_inputs(split_at_commas(inputs))
    files, chosen = (file, *more_files), ForecastOptions.of({"indices": indices}).indices or tuple(INDICES)
    surveys = training_table(joined_surveys(files, records, training_fields(extras, chosen), table), extras)
    pins = pins_by_surface(
        {"grid": grid, "membership": membership, "order": order, "learning": learning, "epochs": epochs},
        [one.surface for one in surveys.surfaces],
    )
    settings = TrainingChoices(
        name,
        credit or f"From the {'tables' if more_files else 'table'} {', '.join(x.name for x in files)}.",
        paper,
        seed,
        bands,
        about,
    )
    with progress_bar("Training") as progress:
        trained = train_roughness(surveys, pins, settings, progress)
        write_bundle(trained.bundle, out, roughness_report(trained), overwrite=overwrite)
    print_written(trained.bundle.card, out)
