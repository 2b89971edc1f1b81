"""From a parent model and local surveys to a calibrated bundle."""

from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from pavecast.bundles.bundle import Bundle
from pavecast.bundles.card import FORMAT_VERSION, Parent, ScoreRow, ScoreTable
from pavecast.checks import check
from pavecast.columns import Labels, Sections
from pavecast.errors import InputError
from pavecast.jobs.forecast.calibrated import from_the_start
from pavecast.jobs.forecast.job import ForecastJob
from pavecast.jobs.forecast.part import Calibration
from pavecast.wear import INDICES, Index
from pavecast_training.calibration.checking import on_repeat_surveys, on_single_surveys
from pavecast_training.calibration.rates import ParentCurves, fit_calibration
from pavecast_training.growth.fingerprints import SUFFIX, fingerprints
from pavecast_training.growth.series import Series, survey_dates
from pavecast_training.roughness.folds import FOLDS
from pavecast_training.roughness.surveys import fault_notes
from pavecast_training.synthetic import is_synthetic

_LEAST_SITES, _KNOWN_RATE_YEARS = 8, 5.0
_FACTOR_RANGE = (0.02, 50)
_FACTORS = (
    "The parent's rise is multiplied by the rate factor, and its band's sides by theirs. Noise is the error "
    "of one survey. Each is drawn towards the parent's by how little the local surveys show."
)
_HELD_OUT = f"In up to {FOLDS} folds by site, each calibrated on the others."
_PROTOCOLS = {
    "repeats": f"{_HELD_OUT} Each survey is forecast from the earlier ones of the last ten years, "
    "with no works between. Totals add up the mean, so it is the mean's bias that they have.",
    "singles": f"{_HELD_OUT} Each reading is estimated from its age alone. That checks the rate "
    "only roughly, and the band not at all.",
}


@dataclass(frozen=True)
class CalibrationSettings:
    """A known `rate`, in the index's unit a year, or `rate_factor` holds for the model's first index."""

    name: str
    credit: str
    rate: float | None = None
    rate_factor: float | None = None
    seed: int = 0


def calibrated_bundle(original: Bundle, sections: Sections | None, settings: CalibrationSettings) -> Bundle:
    """A model that is calibrated already starts again from what it was calibrated from."""
    before = ForecastJob(original)
    part = before.part.model_copy(update={"calibrations": {}})
    bare = original.card.model_copy(
        update={"parts": original.card.parts | {"forecast": part.model_dump(mode="json")}}
    )
    job = ForecastJob(Bundle(bare, original.files))
    local = Sections(0, {}, {}) if sections is None else sections
    check(local, job.fields)
    job.assume_the_only_surface(local)
    # A section that was surveyed once needs no id.
    local.labels["id"] = local.label("id").filled(Labels.of([f"row {at}" for at in range(local.size)]))
    calibrations = {name: dict(own) for name, own in before.part.calibrations.items()}
    factors, learned, checks = list[ScoreRow](), list[Series](), dict[tuple[str, str], list[ScoreRow]]()
    with threadpool_limits(1):
        for index in (INDICES[name] for name in job.curves):
            whole = Series.of(local, index)
            for code, surface in enumerate(job.surfaces):
                series = whole.take(whole.surveys.label("surface").codes == code)
                if np.unique(series.site).size < _LEAST_SITES:
                    series = replace(series, site=series.section)
                parent = ParentCurves(job, series, code)
                if job.curves[index.name].measured[code] is None:
                    continue
                known, aged = _known_factor(parent, index, settings), parent.aged()
                if known is None and not series.scored_pairs.size and aged.wear.size < 3:
                    continue
                fitted = calibrations.setdefault(index.name, {})[surface] = fit_calibration(
                    parent, series, aged, known
                )
                learned += [series] * bool(series.section.size)
                factors.append(_factors_row(parent, fitted, aged.wear.size, known))
                for kind, rows in (
                    ("repeats", on_repeat_surveys(parent, before, fitted, aged, known, settings.seed)),
                    ("singles", on_single_surveys(parent, aged, known, settings.seed)),
                ):
                    checks.setdefault((kind, index.name), []).extend(
                        {"surface": surface} | row for row in rows
                    )
    if not factors:
        needs = "two surveys of one id, three sections with an age, --rate or --rate-factor"
        raise InputError(
            " ".join([f"There is nothing to calibrate on. It needs {needs}.", *fault_notes(local)])
        )

    validation = {"calibration": ScoreTable(title="Calibration", protocol=_FACTORS, rows=factors)}
    for (kind, name), rows in checks.items():
        if rows:
            title = f"Before and after: {INDICES[name].title}, on {kind[:-1]} surveys"
            validation[f"{kind}_{name}"] = ScoreTable(title=title, protocol=_PROTOCOLS[kind], rows=rows)
    card, synthetic = original.card, is_synthetic(local)
    source = f"{'synthetic ' * synthetic}local surveys" if learned else "a known rate"
    update = {
        "format_version": FORMAT_VERSION,
        "name": settings.name,
        "parent": Parent(name=card.name, version=card.version),
        "description": f"{card.name}, calibrated to {source}. Its parent: {card.description}",
        "method": (
            f"{card.method}. Calibrated: factors on each curve's rise and band, and the surveys' own noise"
        ),
        "synthetic": card.synthetic or synthetic,
        "data_credit": f"{settings.credit} The parent's data: {card.data_credit}",
        "survey_dates": survey_dates(learned),
        "seed": settings.seed,
        "validation": validation,
        "notes": [*fault_notes(local), *_notes(job, calibrations, len(validation) > 1)],
        "parts": card.parts
        | {"forecast": part.model_copy(update={"calibrations": calibrations}).model_dump(mode="json")},
    }
    files = {f"calibration-{card.version}{SUFFIX}": fingerprints(learned)} if learned else {}
    return Bundle.sealed(card.model_copy(update=update), {**original.files, **files})


def _known_factor(parent: ParentCurves, index: Index, settings: CalibrationSettings) -> float | None:
    """A known rate is that of the first five years, for the local sections or else the model's example."""
    job = parent.job
    if index.name != next(iter(job.curves)) or settings.rate is None:
        return settings.rate_factor if index.name == next(iter(job.curves)) else None
    if parent.series.section.size:
        state = parent.state(parent.series, parent.variation)
    else:
        example = Sections.of(
            {name: [x] for name, x in (job.example | {"surface": job.surfaces[parent.surface_code]}).items()}
        )
        check(example, job.fields)
        state = job.surveyed(example, index)
    wear = from_the_start(job.curves[index.name].after, state, np.full((1, 1), _KNOWN_RATE_YEARS)).wear
    own_rate = float(np.nanmean(np.diff(wear))) * abs(index.step) / _KNOWN_RATE_YEARS
    if not _FACTOR_RANGE[0] * own_rate <= settings.rate <= _FACTOR_RANGE[1] * own_rate:
        raise InputError(
            f"--rate is in {index.unit} a year, and {settings.rate:g} is too far from the model's "
            f"own {own_rate:.2g}"
        )
    return settings.rate / own_rate


def _factors_row(parent: ParentCurves, fitted: Calibration, singles: int, known: float | None) -> ScoreRow:
    series = parent.series
    figures = {
        "rate_factor": fitted.rate_factor,
        "low_side_factor": fitted.below_factor,
        "high_side_factor": fitted.above_factor,
        "noise_percent": 100 * fitted.variation.noise_sd,
        "parent_noise_percent": 100 * parent.variation.noise_sd,
    }
    lead: ScoreRow = {
        "index": series.index.name,
        "surface": parent.job.surfaces[parent.surface_code],
        "sections_with_repeats": series.section_count(series.scored_pairs),
        "single_surveys": singles,
        "rate_was_given": known is not None,
    }
    return lead | {name: round(value, 3) for name, value in figures.items()}


def _notes(job: ForecastJob, calibrations: dict[str, dict[str, Calibration]], is_checked: bool) -> list[str]:
    left = [
        f"{name} on {surface}"
        for name, curves in job.curves.items()
        for surface, kind in zip(job.surfaces, curves.measured, strict=True)
        if kind and surface not in calibrations.get(name, {})
    ]
    return [
        *[f"Not calibrated, for want of local surveys: {', '.join(left)}."] * bool(left),
        *["The iri job, and the start of a section that was never measured, are the parent's."]
        * any(x.families for x in job.curves.values()),
        *["There were too few local sites to check the calibration on."] * (not is_checked),
    ]
