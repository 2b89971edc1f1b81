"""Served models beside trees and a line: `python -m tests.training.lanes.against_trees nh148n.csv`.

Each model is trained, calibrated and exported without the rows that it is scored on.
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression

from pavecast.tables.table import read_sections
from pavecast_training.lanes.default import fit_default
from pavecast_training.lanes.folds import stretch_folds
from pavecast_training.lanes.pairing import LANE_SURVEY_FIELDS, pair_lanes
from pavecast_training.lanes.paper import Inputs
from pavecast_training.lanes.screening import screen
from pavecast_training.lanes.validation import HeldOut, served, validate


def read_pairs(path, surveyed_lane):
    return pair_lanes(read_sections(path, LANE_SURVEY_FIELDS), surveyed_lane)


def stretches(pairs):
    return [stretch_folds(pairs) == fold for fold in range(5)]


def ends(pairs):
    """The first and the last two fifths."""
    return [stretch_folds(pairs) < 2, stretch_folds(pairs) > 2]


def served_ends(pairs, held_out_rows):
    found = np.full((3, *pairs.measured.shape), np.nan)
    for rows in held_out_rows:
        seen = pairs.take(~rows)
        model = fit_default(seen, 0)
        intervals = validate(seen, lambda part: fit_default(part, 0), model, 0, None).intervals
        found[:, rows] = served(seen, model, intervals, None, pairs.take(rows))
    return found


def by_others(pairs, held_out_rows):
    """Extra trees with position, and a straight line on direction and the surveyed lane's indices."""
    methods = {
        "trees": (Inputs.of(pairs).values, ExtraTreesRegressor(100, min_samples_leaf=3, random_state=0)),
        "line": (np.column_stack([pairs.direction, pairs.surveyed]), LinearRegression()),
    }
    found = {name: np.full_like(pairs.measured, np.nan) for name in methods}
    for name, (inputs, method) in methods.items():
        for rows in held_out_rows:
            for target, measured in enumerate(pairs.measured.T):
                seen = ~rows & ~np.isnan(measured)
                found[name][rows, target] = (
                    method.fit(inputs[seen], measured[seen]).predict(inputs[rows]).clip(0)
                )
    return found


def by_index(pairs, scores):
    return scores.reshape(len(pairs.lanes), -1).mean(axis=0)


def error(pairs, predicted, power=2):
    """RMSE, or with power 1 MAE, for each index."""
    return by_index(pairs, np.nanmean(np.abs(predicted - pairs.measured) ** power, axis=0) ** (1 / power))


def coverage(pairs, low, high):
    held = (low <= pairs.measured) & (pairs.measured <= high)
    return by_index(pairs, held.sum(axis=0) / np.sum(~np.isnan(low + pairs.measured), axis=0))


if __name__ == "__main__":
    for lane in (4, 3, 2, 1):
        pairs = read_pairs(Path(sys.argv[1]), lane)
        for scheme in (stretches, ends):
            predicted, low, high = served_ends(pairs, scheme(pairs))
            print(f"From lane {lane}, {scheme.__name__}:", *pairs.indices)
            print("  RMSE", error(pairs, predicted).round(3), "coverage", coverage(pairs, low, high).round(3))
            for name, other in by_others(pairs, scheme(pairs)).items():
                rmse, mae = (
                    (error(pairs, predicted, power) / error(pairs, other, power)).round(3) for power in (2, 1)
                )
                print(f"  over the {name}: RMSE", rmse, "MAE", mae)
            print(" ", screen(pairs, HeldOut(None, predicted, low, high), {"iri_m_km": 2.7}), flush=True)
