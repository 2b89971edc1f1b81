"""A network for the median, by Bayesian training on iteratively reweighted cases."""

import numpy as np

from pavecast.columns import Floats
from pavecast_training.networks.bayesian import fit_network
from pavecast_training.networks.network import Network

_ROUNDS, _EPOCHS_A_ROUND = 12, 6
# Errors below this share of the typical one are squared, which keeps their weights finite.
_SMALL_ERROR_SHARE = 0.15


def fit_median_network(inputs: Floats, targets: Floats, start: Network, case_weights: Floats) -> Network:
    """Minimises the weighted absolute error."""
    network, errors = start, np.abs(targets)
    small = _SMALL_ERROR_SHARE * np.median(errors) + 1e-3 * errors.mean() + 1e-12
    weights = case_weights
    for _ in range(_ROUNDS):
        network = fit_network(
            inputs,
            targets,
            network,
            epochs=_EPOCHS_A_ROUND,
            tolerance=1e-4,
            case_weights=weights / weights.mean(),
        ).network
        weights = case_weights / np.maximum(np.abs(targets - network.predict(inputs)), small)
    return network
