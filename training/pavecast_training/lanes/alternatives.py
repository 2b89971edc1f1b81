"""The methods that a model is compared with, on the folds that it was scored on."""

from collections.abc import Callable
from functools import partial

import numpy as np

from pavecast.columns import Codes, Floats
from pavecast_training.lanes.pairing import PairedLanes
from pavecast_training.lanes.paper import USUAL_NEURONS, Inputs, possible, train_network
from pavecast_training.lanes.stepwise import stepwise

# Takes training inputs and targets, then the inputs to predict for.
Method = Callable[[Floats, Floats, Floats], Floats]

MEAN, LINEAR = "Mean of the lane", "Linear with direction"
_POSITION = ("chainage_km", "lat", "lon")
_EPOCHS = 100


def cross_predict(pairs: PairedLanes, inputs: Floats, folds: Codes, method: Method) -> Floats:
    """Each target in each fold, from the other folds."""
    predicted = np.full_like(pairs.measured, np.nan)
    for column, (target, measured) in enumerate(zip(pairs.targets, pairs.measured.T, strict=True)):
        for fold in np.unique(folds):
            if (rows := (folds != fold) & ~np.isnan(measured)).any():
                values = method(inputs[rows], measured[rows], inputs[folds == fold])
                predicted[folds == fold, column] = possible(values, target.name)
    return predicted


def predict_by_alternatives(pairs: PairedLanes, folds: Codes, seed: int) -> dict[str, Floats]:
    inputs = Inputs.of(pairs)
    placeless = inputs.values[:, [name not in _POSITION for name in inputs.names]]
    methods: dict[str, tuple[Floats, Method]] = {
        MEAN: (placeless, _mean),
        LINEAR: (placeless, _linear),
        "Stepwise linear": (inputs.values, partial(_stepwise, quadratic=False)),
        "Stepwise quadratic": (inputs.values, partial(_stepwise, quadratic=True)),
        f"Paper's network, {USUAL_NEURONS} neurons": (inputs.values, partial(_network, seed=seed)),
    }
    return {name: cross_predict(pairs, values, folds, method) for name, (values, method) in methods.items()}


def _mean(inputs: Floats, targets: Floats, unseen: Floats) -> Floats:
    return np.full(len(unseen), targets.mean())


def _linear(inputs: Floats, targets: Floats, unseen: Floats) -> Floats:
    means = inputs.mean(axis=0)
    slopes = np.linalg.lstsq(inputs - means, targets - targets.mean(), rcond=1e-9)[0]
    return np.asarray(targets.mean() + (unseen - means) @ slopes)


def _stepwise(inputs: Floats, targets: Floats, unseen: Floats, *, quadratic: bool) -> Floats:
    return stepwise(inputs, targets, quadratic=quadratic).predict(unseen)


def _network(inputs: Floats, targets: Floats, unseen: Floats, *, seed: int) -> Floats:
    return train_network(inputs, targets, USUAL_NEURONS, np.random.default_rng(seed), _EPOCHS).predict(unseen)
