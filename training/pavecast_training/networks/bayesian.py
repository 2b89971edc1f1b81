"""Levenberg-Marquardt with Bayesian regularisation.

Training minimises beta * |errors|^2 + alpha * |weights|^2, and after each step sets alpha and beta to their
most probable values (Foresee and Hagan, "Gauss-Newton approximation to Bayesian learning"). Only their ratio
moves the weights, so that is all that is kept. The limits are those of MATLAB's `trainbr`.
"""

import enum
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from pavecast.columns import Floats
from pavecast_training.networks.network import Network, design_of

MOST_EPOCHS = 1000
_FIRST_DAMPING, _DAMPING_STEP, _LEAST_DAMPING, _MOST_DAMPING = 0.005, 10.0, 1e-12, 1e10
_LEAST_GRADIENT = 1e-7
# The first epochs would otherwise take an untrained network's errors for noise, and shrink it to nothing.
_WARM_EPOCHS, _FIRST_DECAY = 5, 0.01
_LEAST_DECAY, _MOST_DECAY = 1e-9, 1e9
_CALM_EPOCHS = 3


class Stop(enum.StrEnum):
    EPOCHS = "epoch limit"
    GRADIENT = "gradient vanished"
    DAMPING = "no step helps"
    SETTLED = "objective settled"


@dataclass(frozen=True)
class NetworkFit:
    """A trained network. Of two fits to the same cases, the data favour the greater `log_evidence`."""

    network: Network
    effective_parameters: float
    log_evidence: float
    epochs: int
    stop: Stop


def fit_network(
    inputs: Floats,
    targets: Floats,
    start: Network,
    *,
    epochs: int = MOST_EPOCHS,
    tolerance: float = 1e-7,
    case_weights: Floats | None = None,
) -> NetworkFit:
    """Train on inputs and targets of about [-1, 1], until steps gain less than the share `tolerance`."""
    design, cases, neurons = design_of(inputs), len(targets), len(start.output)
    roots = np.ones(cases) if case_weights is None else np.sqrt(case_weights)

    def evaluated(weights: Floats) -> tuple[Network, Floats, Floats]:
        network = Network.of_weights(weights, neurons)
        activations = network.activations(design)
        return network, activations, roots * (targets - network.output @ activations - network.bias)

    weights = start.weights
    network, activations, errors = evaluated(weights)
    decay, damping, calm, stop = _FIRST_DECAY, _FIRST_DAMPING, 0, Stop.EPOCHS
    for epoch in range(epochs + 1):
        jacobian = network.jacobian(design, activations)
        if case_weights is not None:
            jacobian *= roots
        curvature = jacobian @ jacobian.T
        if epoch >= _WARM_EPOCHS:
            effective = _effective_parameters(curvature, decay)
            noise = float(errors @ errors) / max(cases - effective, 1.0)
            decay = min(max(effective * noise / float(weights @ weights + 1e-300), _LEAST_DECAY), _MOST_DECAY)
        descent = jacobian @ errors - decay * weights
        objective = errors @ errors + decay * (weights @ weights)
        if 2 * np.sqrt(descent @ descent) / cases < _LEAST_GRADIENT:
            stop = Stop.GRADIENT
        elif calm == _CALM_EPOCHS:
            stop = Stop.SETTLED
        if stop != Stop.EPOCHS or epoch == epochs:
            break
        while damping <= _MOST_DAMPING:
            stepped = weights + lapack.dpotrs(_cholesky(curvature, decay + damping), descent)[0]
            trial = evaluated(stepped)
            gain = objective - trial[2] @ trial[2] - decay * (stepped @ stepped)
            if gain > 0:
                break
            damping *= _DAMPING_STEP
        else:
            stop = Stop.DAMPING
            break
        weights, (network, activations, errors) = stepped, trial
        damping = max(damping / _DAMPING_STEP, _LEAST_DAMPING)
        calm = calm + 1 if gain < tolerance * objective else 0

    log_determinant = 2 * np.log(_cholesky(curvature, decay).diagonal()).sum() - weights.size * np.log(decay)
    log_evidence = -(cases * np.log(objective / cases + 1e-300) + log_determinant) / 2
    return NetworkFit(network, _effective_parameters(curvature, decay), float(log_evidence), epoch, stop)


def _cholesky(curvature: Floats, ridge: float) -> Floats:
    shifted = curvature.copy()
    shifted.ravel()[:: len(shifted) + 1] += ridge
    factor: Floats = lapack.dpotrf(shifted.T, overwrite_a=True)[0]
    return factor


def _effective_parameters(curvature: Floats, decay: float) -> float:
    """How many weights the data determine: N - decay * trace((curvature + decay)^-1)."""
    inverse = lapack.dtrtri(_cholesky(curvature, decay), overwrite_c=True)[0].ravel("K")
    return max(float(len(curvature) - decay * (inverse @ inverse)), 0.0)
