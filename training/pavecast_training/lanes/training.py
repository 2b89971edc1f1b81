"""A whole training run: fit, validate, compare."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from threadpoolctl import threadpool_limits

from pavecast.columns import Floats
from pavecast.errors import InputError
from pavecast.jobs.lanes.options import LaneLimits
from pavecast_training.lanes.alternatives import predict_by_alternatives
from pavecast_training.lanes.change import ChangeModel, learn_change
from pavecast_training.lanes.default import LaneModel, fit_default
from pavecast_training.lanes.folds import FOLDS, road_folds
from pavecast_training.lanes.pairing import PairedLanes, Target
from pavecast_training.lanes.paper import NEURON_COUNTS, USUAL_NEURONS, PaperFit, fit_paper
from pavecast_training.lanes.sensitivity import Sensitivity, measure_sensitivity
from pavecast_training.lanes.validation import RANDOM_ROWS, STRETCHES, Validation, validate

EXAMPLE_LIMITS = {"iri_m_km": 2.7}
_STEPS_A_COMPARISON = 4


@dataclass(frozen=True)
class LaneSettings:
    """`neurons` holds the sizes that the paper's search tries, where they are not the usual ones."""

    name: str
    credit: str
    synthetic: bool = False
    paper: bool = False
    sensitivity: bool = False
    seed: int = 0
    limits: LaneLimits = field(default_factory=LaneLimits)
    neurons: Mapping[Target, Sequence[int]] = field(default_factory=dict)
    about: str = ""
    keep_survey: bool = True
    survey_dates: tuple[str, str] | None = None


@dataclass(frozen=True)
class TrainedLanes:
    """`alternatives` holds other methods' held-out predictions, by setting and method."""

    pairs: PairedLanes
    settings: LaneSettings
    limits: dict[str, float]
    model: LaneModel
    paper: PaperFit | None
    validation: Validation
    alternatives: dict[str, dict[str, Floats]]
    sensitivity: Sensitivity | None
    change: ChangeModel


def train(
    pairs: PairedLanes, settings: LaneSettings, progress: Callable[[float], None] = lambda _: None
) -> TrainedLanes:
    seed, targets = settings.seed, pairs.targets
    limits = settings.limits.limits_on(pairs.indices) or {
        index: limit for index, limit in EXAMPLE_LIMITS.items() if index in pairs.indices
    }
    roads = int(road_folds(pairs).max()) + 1
    fits = 3 + 2 * FOLDS + (roads if roads > 1 else 0)
    steps = fits + 3 * _STEPS_A_COMPARISON + len(targets) * (settings.paper + settings.sensitivity)
    done = 0

    def step_done(count: int = 1) -> None:
        nonlocal done
        done += count
        progress(done / steps)

    def fit(rows: PairedLanes) -> LaneModel:
        # Beside the paper's networks, only the regression is kept: it answers where they have not learned.
        model = fit_default(rows, seed, networks=not settings.paper)
        step_done()
        return model

    # The matrices are small, so threads cost time, and they would make the last digits depend on the machine.
    with threadpool_limits(1):
        sizes = {target: settings.neurons.get(target, NEURON_COUNTS) for target in targets}
        paper = fit_paper(pairs, sizes, seed, step_done) if settings.paper else None
        model = fit(pairs)
        validation = validate(pairs, fit, model, seed, paper)
        if np.isnan(validation.intervals.multiples).any():
            raise InputError("Too few distinct places are paired to calibrate intervals; add more sections")
        alternatives = {}
        for setting in (STRETCHES, RANDOM_ROWS):
            alternatives[setting] = predict_by_alternatives(pairs, validation.settings[setting].folds, seed)
            step_done(_STEPS_A_COMPARISON)
        neurons = [network.neurons for network in paper.networks] if paper else [USUAL_NEURONS] * len(targets)
        sensitivity = measure_sensitivity(pairs, neurons, seed, step_done) if settings.sensitivity else None
        change = learn_change(pairs, seed)
        step_done(_STEPS_A_COMPARISON)
        return TrainedLanes(
            pairs, settings, limits, model, paper, validation, alternatives, sensitivity, change
        )
