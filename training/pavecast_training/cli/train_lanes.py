"""`pavecast train lanes`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from pavecast.cli.flags import USUAL_TABLE, TableFile, TableFlags
from pavecast.dates import span_of_dates
from pavecast.errors import InputError
from pavecast.jobs.lanes.options import LaneLimits
from pavecast.tables.table import read_sections
from pavecast_training.cli.flags import Seed, Switch, Words, chosen_name, split_at_commas
from pavecast_training.cli.printing import print_written
from pavecast_training.cli.progress import progress_bar
from pavecast_training.export.folder import check_destination, write_bundle
from pavecast_training.lanes.card import lanes_bundle
from pavecast_training.lanes.pairing import LANE_SURVEY_FIELDS, pair_lanes
from pavecast_training.lanes.training import LaneSettings, train
from pavecast_training.reports.lanes import lanes_report
from pavecast_training.synthetic import SYNTHETIC_FIELD, is_synthetic

_MOST_NEURONS = 30


def train_lanes(
    file: TableFile,
    /,
    *,
    out: Path,
    surveyed_lane: int,
    paper: Switch = False,
    neurons: Annotated[
        tuple[int, ...], Parameter(negative=(), show_default=False, consume_multiple=True)
    ] = (),
    indices: Words = (),
    sensitivity: Switch = False,
    leave_out_survey: Switch = False,
    name: str | None = None,
    about: str = "",
    credit: str | None = None,
    seed: Seed = 0,
    overwrite: Switch = False,
    limits: Annotated[LaneLimits | None, Parameter(name="*", group="Limits to validate")] = None,
    table: TableFlags = USUAL_TABLE,
) -> None:
    """Learn to predict the other lanes from one, on a survey that covered them all.

    Validation reports the survey saved and the failures missed at your limits, or else at IRI 2.7 m/km.

    Parameters
    ----------
    file
        A survey with lane, chainage_km and at least one index; road and direction tell carriageways apart.
        With survey_date, repeat surveys teach how a lane changes.
    out
        The folder for the model.
    surveyed_lane
        The lane that will be surveyed in future.
    paper
        Run the adjacent-lanes paper's method as published, not the default.
    neurons
        With --paper, the sizes to search. By default 4 6 7 8 9 10.
    indices
        Use only these, such as iri_m_km,rut_mm. A row that is scored needs all of the model's.
    sensitivity
        Also retrain the paper's networks without each input, for the report.
    leave_out_survey
        Keep no rows of the table in the model. It then needs --previous to know which lanes have failed.
    name
        The model's name in the service. By default, the folder's.
    about
        Which roads these are, in a few words. It leads the model's description.
    credit
        Whose survey this is, for the model's card.
    seed
        The same seed and table give the same model.
    overwrite
        Replace a model that is already in the folder.
    """
    check_destination(out, overwrite=overwrite)
    name = chosen_name(name, out)
    if neurons and not (paper and all(1 <= count <= _MOST_NEURONS for count in neurons)):
        raise InputError(f"--neurons goes with --paper, and takes counts from 1 to {_MOST_NEURONS}")
    sections = read_sections(file, (*LANE_SURVEY_FIELDS, SYNTHETIC_FIELD), table)
    pairs = pair_lanes(sections, surveyed_lane, split_at_commas(indices))
    settings = LaneSettings(
        name,
        credit or f"The table {file.name}",
        is_synthetic(sections),
        paper,
        sensitivity,
        seed,
        limits or LaneLimits(),
        dict.fromkeys(pairs.targets, neurons) if neurons else {},
        about,
        keep_survey=not leave_out_survey,
        survey_dates=span_of_dates(sections.number("survey_date")[~sections.faults.failed]),
    )
    with progress_bar("Training") as progress:
        trained = train(pairs, settings, progress)
        bundle = lanes_bundle(trained)
        write_bundle(bundle, out, lanes_report(trained, bundle.card), overwrite=overwrite)
    print_written(bundle.card, out)
