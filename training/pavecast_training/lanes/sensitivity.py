"""The paper's Tables 7 and 8: what its networks lose when trained without each input."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pavecast.columns import Codes, Floats
from pavecast_training.lanes.pairing import PairedLanes
from pavecast_training.lanes.paper import Inputs, train_network, training_rows
from pavecast_training.lanes.scores import score

RETRAININGS = 3
_EPOCHS = 300


@dataclass(frozen=True)
class Sensitivity:
    """Equations 10 and 11 in percent, with a row for each target and a column for each input left out."""

    inputs: list[str]
    rmse_change_percent: Floats
    r2_change_percent: Floats

    @property
    def influence(self) -> Floats:
        """What the paper ranks by."""
        return np.nan_to_num(np.add(np.abs(self.rmse_change_percent), np.abs(self.r2_change_percent)))


def ranks(influence: Floats) -> Codes:
    """1 for the most influential input."""
    return np.argsort(np.argsort(-influence, kind="stable")) + 1


def measure_sensitivity(
    pairs: PairedLanes, neurons: Sequence[int], seed: int, step_done: Callable[[], None]
) -> Sensitivity:
    """As published, scores take in all rows. The full network is retrained on the same splits."""
    inputs = Inputs.of(pairs)
    splits = [training_rows(pairs, seed + repeat) for repeat in range(RETRAININGS)]
    variants = [inputs.values, *(np.delete(inputs.values, column, 1) for column in range(len(inputs.names)))]
    scores = np.empty((len(neurons), len(variants), RETRAININGS, 2))
    for target, measured in enumerate(pairs.measured.T):
        random = np.random.default_rng([seed, target])
        for variant, values in enumerate(variants):
            for repeat, split in enumerate(splits):
                rows = split & ~np.isnan(measured)
                network = train_network(values[rows], measured[rows], neurons[target], random, _EPOCHS)
                found = score(measured, network.predict(values))
                scores[target, variant, repeat] = found.rmse, found.r2
        step_done()
    means = scores.mean(axis=2)
    change = 100 * (means[:, 1:] - means[:, :1]) / (np.abs(means[:, :1]) + 1e-12)
    return Sensitivity(inputs.names, change[..., 0], change[..., 1])
