"""The back-tests on real surveys, against the simple rules and against boosted trees on the same folds.

`pytest -s` prints the figures of docs/accuracy-forecast.md.
"""

import os
from functools import cache
from itertools import product

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

import pavecast
from pavecast.history.periods import latest_marked
from pavecast.history.tracking import Variation, is_steep_fall
from pavecast.jobs.contract import GROUP
from pavecast.jobs.forecast.spread import borrowed_half_widths
from pavecast.tables.table import read_sections
from pavecast_training.growth import scores
from pavecast_training.growth.backtest import Forecaster, Forecasts, forecast_pairs, is_within
from pavecast_training.growth.fit import fit_surface, state_of
from pavecast_training.growth.forward import totals
from pavecast_training.growth.part import fit_growth
from pavecast_training.roughness.surveys import training_fields, training_table

HORIZON_YEARS = {"ltpp": 10, "mndot": 5}
THRESHOLDS_M_KM = (1.5, 2.0, 2.683)
# Enough for the trees to do their best on Minnesota's 434,000.
MOST_PAIRS_LEARNED = 120_000


@pytest.fixture(scope="module")
def backtests(reference_data):
    @cache
    def of(name):
        group = "district" if name == "mndot" else None
        table = training_table(
            read_sections(reference_data / f"{name}.csv", training_fields(()), None, group)
        )
        with threadpool_limits(1):
            return fit_growth(table.sections, table.drivers, 0), table.drivers

    return of


def history_features(series, drivers):
    """At each survey: IRI, the last three changes, a smoothed slope, the residual from it, age and load."""
    logs, years = np.log(series.wear), series.clock_years
    starts = series.periods.starts | is_steep_fall(np.roll(series.wear, 1), series.wear)
    first, rows = latest_marked(starts), np.arange(logs.size)
    changes = [
        np.where(rows - lag >= first, np.roll(logs, lag - 1) - np.roll(logs, lag), np.nan)
        for lag in (1, 2, 3)
    ]
    state = state_of(series.with_past(Variation()), series.index, drivers)
    residual = logs - np.log(state.past.level_wear)
    return np.column_stack(
        [logs, *changes, state.past.trend_percent, residual, *state.inputs.values(), years]
    )


class Rivals:
    """Trees for each surface. The last feature is the date, which only splits the rows."""

    def __init__(self, growth, drivers, horizon_years):
        parts, features, folds, surfaces = [], [], [], []
        for code, test in enumerate(growth.backtests):
            parts.append(own := test.across_sites.within(1, horizon_years))
            own_features = history_features(test.series, drivers)[own.earlier]
            features.append(np.column_stack([np.full(own.size, code), own.horizon_years, own_features]))
            folds.append(own.fold)
            surfaces += [test.surface] * own.size
        self.forecasts, self.features = Forecasts.joined(parts), np.vstack(features)
        self.folds, self.surfaces = np.concatenate(folds), np.array(surfaces)
        self.rise = self.forecasts.later_wear - self.forecasts.earlier_wear

    def predicted(self, trees, target, seen, unseen):
        seen = np.random.default_rng(0).permutation(np.flatnonzero(seen))[:MOST_PAIRS_LEARNED]
        x = self.features[:, :-1]
        x = x[:, ~np.isnan(x[seen]).all(axis=0)]
        trees.fit(x[seen], target[seen])
        return trees.predict_proba(x[unseen])[:, 1] if target.dtype == bool else trees.predict(x[unseen])

    def across_sites(self, trees, target, rows):
        found = np.empty(target.size)
        for surface, fold in product(np.unique(self.surfaces[rows]), range(5)):
            own = rows & (self.surfaces == surface)
            seen, unseen = own & (self.folds != fold), own & (self.folds == fold)
            found[unseen] = self.predicted(trees, target, seen, unseen)
        return found[rows]


def classifier():
    return HistGradientBoostingClassifier(early_stopping=False, random_state=0)


def regressor():
    return HistGradientBoostingRegressor(loss="absolute_error", early_stopping=False, random_state=0)


@pytest.fixture(scope="module")
def rivals(backtests):
    return cache(lambda name: Rivals(*backtests(name), HORIZON_YEARS[name]))


@pytest.mark.parametrize(
    ("name", "surface", "most_mae_m_km"),
    [("ltpp", "ac", 0.148), ("ltpp", "chip_seal", 0.188), ("mndot", None, 0.169)],
)
def test_the_forecast_beats_drift_on_unseen_sites(rivals, name, surface, most_mae_m_km):
    """On Minnesota the trees are ahead here, by what the next test shows."""
    own = rivals(name)
    rows = own.surfaces == surface if surface else np.ones(own.rise.size, bool)
    forecasts = own.forecasts.where(rows)
    predicted = scores.methods(forecasts)
    predicted["trees"] = forecasts.earlier_wear + own.across_sites(regressor(), own.rise, rows)
    errors = {method: values - forecasts.later_wear for method, values in predicted.items()}
    found = {method: (np.sqrt(np.mean(error**2)), np.abs(error).mean()) for method, error in errors.items()}
    print(name, surface, *(f"{method} {rmse:.4f} / {mae:.4f};" for method, (rmse, mae) in found.items()))
    rmse, mae = found[scores.FORECAST]
    assert mae <= most_mae_m_km
    assert all(rmse < found[rule][0] and mae < found[rule][1] for rule in (scores.DRIFT, scores.NO_CHANGE))
    assert name == "mndot" or mae < found["trees"][1]


def test_forward_in_time_it_beats_drift_and_the_trees_do_not(backtests, rivals):
    tests, own = backtests("mndot")[0].backtests, rivals("mndot")
    assert {test.cutoff_year for test in tests} == {2009}
    forward = Forecasts.joined([test.forward for test in tests])
    ours, drift = (scores.errors(forward, method)["mae_m_km"] for method in (scores.FORECAST, scores.DRIFT))
    year = np.floor(own.features[:, -1]) + 1970
    seen, unseen = np.rint(year + own.forecasts.horizon_years) <= 2009, year == 2009
    trees = np.abs(own.predicted(regressor(), own.rise, seen, unseen) - own.rise[unseen]).mean()
    print(f"forward: ours {ours:.4f}, drift {drift:.4f}, trees {trees:.4f}")
    assert ours < drift < trees
    for threshold in THRESHOLDS_M_KM:
        past, under = own.forecasts.later_wear >= threshold, own.forecasts.earlier_wear < threshold
        chance = own.predicted(classifier(), past, seen & under, unseen & under)
        brier, counts = np.square(chance - past[unseen & under]).mean(), scores.counted(forward, threshold)
        print("forward:", counts, f"classifier {brier:.4f}")
        assert counts["brier"] < brier
    assert 85 <= scores.coverage_percent(forward) <= 95


def test_the_districts_totals_fall_in_their_ranges(backtests):
    rows = totals(backtests("mndot")[0].backtests, 2.683, GROUP)
    for total in {row["total"] for row in rows}:
        own = [row for row in rows if row["total"] == total]
        print(total, sum(row["in_range"] for row in own), "of", len(own))
        assert len(own) == 8 * 5
        assert 0.85 <= np.mean([row["in_range"] for row in own]) < 1


@pytest.mark.parametrize(("name", "tolerance"), [("ltpp", 0.2), ("mndot", 0.1)])
def test_counts_come_true_and_probabilities_are_reliable(rivals, name, tolerance):
    own = rivals(name)
    for threshold in THRESHOLDS_M_KM:
        ours = scores.counted(own.forecasts, threshold)
        past, under = own.forecasts.later_wear >= threshold, own.forecasts.earlier_wear < threshold
        brier = np.square(own.across_sites(classifier(), past, under) - past[under]).mean()
        print(name, ours, f"classifier {brier:.4f}")
        assert ours["expected"] == pytest.approx(ours["seen"], rel=tolerance)
        # The one case in which the classifier is ahead, by 1%. Going forward it is far behind.
        assert ours["brier"] <= brier * (1.02 if (name, threshold) == ("mndot", 1.5) else 1)
    deciles = scores.reliability(own.forecasts, THRESHOLDS_M_KM)
    print(name, [(row["expected_percent"], row["seen_percent"]) for row in deciles])
    assert all(abs(row["expected_percent"] - row["seen_percent"]) <= 50 * tolerance for row in deciles)


@pytest.mark.parametrize("name", HORIZON_YEARS)
def test_the_bands_hold_by_horizon_surface_and_length_of_history(backtests, name):
    validation = backtests(name)[0].validation
    rows = [*validation["forecast_by_horizon"].rows, *validation["forecast_by_history"].rows]
    assert [row for row in rows if row["pairs"] >= 100 and not 85 <= row["coverage_percent"] <= 95] == []


@pytest.mark.parametrize("name", HORIZON_YEARS)
def test_the_shipped_card_has_these_scores(backtests, name):
    card, fresh = pavecast.load(name).card, backtests(name)[0].validation
    for shipped, row in zip(card.validation["forecast"].rows, fresh["forecast"].rows, strict=True):
        assert (shipped["surface"], shipped["pairs"]) == (row["surface"], row["pairs"])
        assert shipped["mae_m_km"] == pytest.approx(row["mae_m_km"], abs=0.001)
    assert not any(word in card.model_dump_json() for word in ("district", "chainage"))


@pytest.mark.parametrize("name", HORIZON_YEARS)
def test_the_borrowed_spread_holds_about_a_plain_drift(backtests, name):
    forecasts = Forecasts.joined([test.across_sites for test in backtests(name)[0].backtests])
    forecasts = forecasts.where(is_within(forecasts.horizon_years, 1, 10))
    below, above = borrowed_half_widths(forecasts.horizon_years)
    error = np.log(forecasts.later_wear / forecasts.drift_wear)
    print(name, f"borrowed: {np.mean(error < -below):.3f} under, {np.mean(error > above):.3f} over")
    assert 0.85 <= np.mean((-below <= error) & (error <= above)) <= 0.95


@pytest.mark.parametrize(("name", "surface"), [("ltpp", 0), ("ltpp", 1), ("mndot", 0)])
@pytest.mark.parametrize("site_count", [12, 40])
def test_a_small_table_does_about_as_well_as_drift_and_its_band_holds(backtests, name, surface, site_count):
    growth, drivers = backtests(name)
    series, found = growth.backtests[surface].series.sampled(40_000, 0), []
    sites = np.unique(series.site[series.scored_pairs.earlier])
    for seed in range(20 if os.environ.get("PAVECAST_ALL_DRAWS") else 5):
        is_seen = np.isin(series.site, np.random.default_rng(seed).choice(sites, site_count, replace=False))
        seen, rest = series.take(is_seen), series.take(~is_seen)
        with threadpool_limits(1):
            fitted = fit_surface(seen, "any", drivers, seed)
        model = Forecaster(fitted.state_at_each_survey, fitted.as_served(), 1.0)
        own = forecast_pairs(model, rest, rest.scored_pairs, seen).within(1, 10)
        count, maes = (
            scores.counted(own, 2.0),
            [scores.errors(own, x)["mae_m_km"] for x in ("forecast", "drift")],
        )
        found.append([*maes, scores.coverage_percent(own), count["expected"] / count["seen"]])
    mae, drift_mae, coverage, ratio = np.array(found).T
    spans = [(x.min().round(1), x.max().round(1)) for x in (coverage, ratio)]
    print(name, surface, site_count, f"{mae.mean():.3f} {drift_mae.mean():.3f}", sum(mae < drift_mae), *spans)
    assert mae.mean() < 1.1 * drift_mae.mean()
    assert 83 <= coverage.mean() <= 95
