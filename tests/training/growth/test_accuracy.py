"""The back-test on real surveys, against the simple rules and boosted trees on the same folds."""

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from pavecast.tables.reading import read_sections
from pavecast_training.growth.backtest import FORECAST, cross_validated, headline
from pavecast_training.growth.part import pairs_by_surface
from pavecast_training.roughness.folds import fold_numbers
from pavecast_training.roughness.surveys import training_fields, training_table

PAIRS = {"ac": 30_783, "chip_seal": 3_252}
MOST_MAE_M_KM = {"ac": 0.155, "chip_seal": 0.200}


@pytest.fixture(scope="module")
def ltpp_pairs(reference_data):
    table = training_table(read_sections(reference_data / "ltpp.csv", training_fields(())))
    return pairs_by_surface(table.sections)[0]


def boosted_trees(pairs, folds):
    features = np.column_stack([*pairs.earlier.inputs.values(), pairs.earlier.iri_m_km, pairs.horizon_years])
    trees = HistGradientBoostingRegressor(random_state=0)
    return pairs.earlier.iri_m_km + cross_val_predict(
        trees, features, pairs.rise_m_km, cv=PredefinedSplit(folds)
    )


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize("surface", PAIRS)
def test_the_forecast_beats_every_baseline_and_its_band_holds(ltpp_pairs, surface, seed):
    pairs = ltpp_pairs[surface]
    test = cross_validated(pairs, surface, seed, lambda: None)
    rows = headline(pairs)[1]
    forecasts = {method: values[rows] for method, values in test.methods.items()}
    forecasts["boosted trees"] = boosted_trees(pairs.where(rows), fold_numbers(pairs.sites, seed)[rows])
    errors = {method: values - pairs.later_iri_m_km[rows] for method, values in forecasts.items()}
    scores = {method: (np.sqrt(np.mean(error**2)), np.abs(error).mean()) for method, error in errors.items()}
    print(surface, seed, *(f"{method} {rmse:.3f} / {mae:.3f};" for method, (rmse, mae) in scores.items()))

    rmse, mae = scores.pop(FORECAST)
    assert rows.sum() == PAIRS[surface]
    assert all(rmse < rival[0] and mae < rival[1] for rival in scores.values())
    assert mae <= MOST_MAE_M_KM[surface]
    for _, horizon in test.by_horizon():
        if (scored := horizon & rows).any():
            assert 85 <= test.coverage_percent(scored) <= 95
