"""From a survey table to a bundle: a system for each surface, the growth model, and the card."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from pavecast.bundles.bundle import Bundle
from pavecast.bundles.card import Card, ScoreTable
from pavecast.errors import InputError
from pavecast.jobs.iri import IriPart
from pavecast.wear import IRI
from pavecast_training.export.fuzzy_graph import fuzzy_files
from pavecast_training.growth.part import FittedGrowth, fit_growth
from pavecast_training.roughness.default import fit_default
from pavecast_training.roughness.feeds import runner_of
from pavecast_training.roughness.fitted import FittedSurface, Progress
from pavecast_training.roughness.paper import fit_paper
from pavecast_training.roughness.structure import Pins
from pavecast_training.roughness.surveys import TrainingTable, nothing_to_train_on
from pavecast_training.synthetic import is_synthetic

_GROWTH_SHARE_OF_WORK = 0.4
_DEFAULT_PROTOCOL = (
    "Up to five folds, with all the surveys of a site (else of a section) in one fold. The structure, the "
    "epoch and the interval were chosen anew without each fold. Errors are in m/km; coverage is that of the "
    "90% interval. The line is the Laos paper's regression, fitted to the same rows."
)
_PAPER_PROTOCOL = (
    "One random 70/15/15 split of the rows. The checking rows chose the structure and the epoch, and set the "
    "90% interval. One section's surveys can fall on both sides, so expect larger errors on other roads. "
    "Errors are in m/km."
)
_SHIFTED = (
    "Forecasts for {} shift the family curve through the measurement, and have no band. Their means, "
    "probabilities and totals use a spread borrowed from US roads."
)
_PAPER_CAUTION = (
    "The paper's method does not constrain the curve: it can fall with age, and can be far off for a mix of "
    "age and load that no survey had. For budgets, train without --paper."
)


@dataclass(frozen=True)
class TrainingChoices:
    name: str
    credit: str
    paper: bool = False
    seed: int = 0
    bands: str | None = None
    about: str = ""


@dataclass(frozen=True)
class Trained:
    bundle: Bundle
    surfaces: list[FittedSurface]
    growth: FittedGrowth
    paper: bool


def train_roughness(
    table: TrainingTable,
    pins: Mapping[str, Pins],
    settings: TrainingChoices,
    progress: Progress = lambda _: None,
) -> Trained:
    if settings.paper and (not table.surfaces or table.surfaces[0].yearly_load != "annual_esal"):
        raise InputError(
            "The paper's method needs each survey's age and load in ESALs; train without --paper"
        )
    fit = fit_paper if settings.paper else fit_default
    rows = np.array([surveys.iri.size for surveys in table.surfaces])
    ends = np.append(0, rows.cumsum() / max(int(rows.sum()), 1) * (1 - _GROWTH_SHARE_OF_WORK)).tolist()

    def between(start: float, end: float) -> Progress:
        return lambda done: progress(start + done * (end - start))

    # The matrices are too small to gain from threads, and one thread gives the same bits on any core count.
    with threadpool_limits(1):
        surfaces = [
            fit(surveys, pins.get(surveys.surface, Pins()), settings.seed, between(start, end))
            for surveys, start, end in zip(table.surfaces, ends, ends[1:], strict=False)
        ]
        growth = fit_growth(
            table.sections, table.drivers, settings.seed, between(ends[-1], 1), settings.bands
        )
    if not surfaces and not growth.surfaces:
        raise nothing_to_train_on([*table.notes, *growth.notes][:6])

    files = dict(growth.files)
    for one in surfaces:
        files |= fuzzy_files(one.surveys.surface, one.descriptor)
    card = _card(table, surfaces, growth, settings)
    return Trained(Bundle.sealed(card, files), surfaces, growth, settings.paper)


def _card(
    table: TrainingTable, fitted: list[FittedSurface], growth: FittedGrowth, settings: TrainingChoices
) -> Card:
    by_name = {one.surveys.surface: one for one in fitted}
    synthetic = is_synthetic(table.sections)
    structures = "; ".join(f"{surface} is {one.structure}" for surface, one in by_name.items())
    scores = ScoreTable(
        title="Roughness from age and traffic, " + ("by split" if settings.paper else "on unseen roads"),
        protocol=_PAPER_PROTOCOL if settings.paper else _DEFAULT_PROTOCOL,
        rows=[{"surface": surface, **row} for surface, one in by_name.items() for row in one.scores],
    )
    lead = f"{settings.about.rstrip('.')}. " if settings.about else ""
    grown = {one.surface: one for one in growth.surfaces if one.index is IRI}
    others = [one for one in growth.surfaces if one.index is not IRI]
    surfaces = dict.fromkeys([*by_name, *(one.surface for one in growth.surfaces)])
    titles = dict.fromkeys([*["roughness"] * bool(by_name | grown), *(one.index.title for one in others)])
    subject = " and ".join(", ".join(titles).rsplit(", ", 1))
    methods = [
        f"{'The Laos paper' if settings.paper else 'Rising ANFIS, cross-validated'}: {structures}"
    ] * bool(fitted)
    methods += ["Growth: a Kalman filter on each section's history, and an ANFIS for the rate"] * bool(
        growth.surfaces
    )
    used = sum(surface in surfaces for surface in table.sections.label("surface").tolist())
    family_part = {"iri": IriPart(surfaces=tuple(by_name)).model_dump(mode="json")} if fitted else {}
    return Card(
        name=settings.name,
        kind="iri",
        description=f"{lead}{subject[0].upper()}{subject[1:]} of {', '.join(surfaces)} by ANFIS, fitted to "
        f"{used:,} {'synthetic ' * synthetic}surveys.",
        method=". ".join(methods),
        synthetic=synthetic,
        data_credit=settings.credit,
        seed=settings.seed,
        survey_dates=growth.survey_dates,
        inputs=[
            span
            for surface, one in (grown | by_name).items()
            for span in one.descriptor.trained_ranges(surface)
        ]
        + [one.descriptor.trained_ranges(one.surface)[0] for one in others],
        validation=({"iri": scores} if fitted else {}) | growth.validation,
        notes=[
            *[_PAPER_CAUTION] * settings.paper,
            *table.notes,
            *(note for one in fitted for note in (*one.notes, *_cautions(one))),
            *growth.notes,
            *(_SHIFTED.format(surface) for surface in by_name if surface not in grown),
        ],
        parts=family_part | {"forecast": growth.part},
    )


def _cautions(fitted: FittedSurface) -> list[str]:
    """What the data could not teach, or taught against experience."""
    surveys, surface = fitted.surveys, fitted.surveys.surface
    notes = [
        f"For {surface}, {feed.column} is the same in every row, so the model knows nothing of its effect."
        for feed in fitted.descriptor.feeds
        if not surveys.varies(feed.column)
    ]
    if fitted.unseen_score("anfis") > 0.98 * fitted.unseen_score("mean"):
        notes.append(
            f"For {surface}, the inputs predict IRI no better than its mean does. Forecast from each "
            "section's own survey, or add --inputs."
        )
    light_and_heavy = {name: np.full(2, np.median(values)) for name, values in surveys.columns.items()}
    for name in light_and_heavy.keys() & {surveys.yearly_load, "cumulative_esal"}:
        light_and_heavy[name] = np.quantile(surveys.columns[name], [0.1, 0.9])
    light, heavy = runner_of(fitted.descriptor).run(light_and_heavy)[0]
    if heavy < 0.995 * light:
        notes.append(
            f"For {surface}, the busier roads in this data are the smoother ones, as happens where they are "
            "built stronger. The model follows that, so do not use it to cost a change in traffic."
        )
    return notes
