"""The default beside extra trees, on the same folds: `python -m tests.training.lanes.against_trees FILE`."""

import sys
from pathlib import Path

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from pavecast.jobs.lanes import Basis
from pavecast.tables.table import read_sections
from pavecast_training.lanes.alternatives import cross_predict
from pavecast_training.lanes.default import fit_default, values_of
from pavecast_training.lanes.folds import FOLDS, random_folds, stretch_folds
from pavecast_training.lanes.pairing import SURVEY_FIELDS, pair_lanes
from pavecast_training.lanes.paper import Inputs
from pavecast_training.lanes.scores import score

SERVED, FREE, TREES = "Default, as served", "Default, position past the ends", "Extra trees with position"


def trees(inputs, targets, unseen):
    return ExtraTreesRegressor(100, min_samples_leaf=3, random_state=0).fit(inputs, targets).predict(unseen)


def r2_by_method(pairs, folds):
    """For each index, the mean over the lanes."""
    predicted = {name: np.empty_like(pairs.measured) for name in (SERVED, FREE)}
    for fold in np.unique(folds):
        model, unseen = fit_default(pairs.take(folds != fold), 0), pairs.take(folds == fold)
        basis = model.basis(unseen)
        for name, allowed in ((SERVED, basis), (FREE, np.maximum(basis, Basis.TREND))):
            predicted[name][folds == fold] = values_of(model.levels(unseen, allowed), pairs.indices)
    predicted[TREES] = cross_predict(pairs, Inputs.of(pairs).values, folds, trees)
    r2 = {
        name: [score(*two).r2 for two in zip(pairs.measured.T, one.T, strict=True)]
        for name, one in predicted.items()
    }
    return {name: np.reshape(values, (len(pairs.lanes), -1)).mean(axis=0) for name, values in r2.items()}


def read_pairs(path, surveyed_lane):
    return pair_lanes(read_sections(path, SURVEY_FIELDS), surveyed_lane)


if __name__ == "__main__":
    for lane in (4, 3, 2, 1):
        pairs = read_pairs(Path(sys.argv[1]), lane)
        schemes = {
            "5 stretches": stretch_folds(pairs),
            "shifted by half": np.roll(stretch_folds(pairs), pairs.size // FOLDS // 4 * 2),
            "random rows": random_folds(pairs, 0),
        }
        for scheme, folds in schemes.items():
            for method, r2 in r2_by_method(pairs, folds).items():
                print(
                    f"from lane {lane} | {scheme} | {method} |",
                    *(f"{index} {value:.3f}" for index, value in zip(pairs.indices, r2, strict=True)),
                )
