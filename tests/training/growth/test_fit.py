from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pavecast.checks import check
from pavecast.columns import Sections
from pavecast.history.state import Past
from pavecast.history.tracking import Variation
from pavecast.jobs.forecast.job import ForecastJob
from pavecast.jobs.forecast.state import State
from pavecast_training.growth.backtest import drift_rate
from pavecast_training.growth.fit import fit_surface, state_of
from pavecast_training.growth.part import backtests_of_model
from pavecast_training.growth.rate import RateModel
from pavecast_training.growth.scores import DRIFT, counted, coverage_percent, errors
from pavecast_training.growth.series import Series
from pavecast_training.growth.survey_years import without_year_errors
from pavecast_training.reports.document import Report
from pavecast_training.reports.growth import add_growth_section
from pavecast_training.roughness.folds import fold_numbers
from tests.histories import fitted, growth_bundle, history, synthetic_network, true_rate

LOAD = ("annual_esal",)


def series_of(columns):
    return Series.of(Sections.of(columns))


def network_columns(*size, **more):
    table = synthetic_network(*size, **more).drop("synthetic", "district")
    return table.with_columns(survey_date=pl.date("survey_date", 7, 1).cast(pl.Int32)).to_dict()


def curve_from(growth, iri_m_km, years, **inputs):
    iri_m_km = np.array(iri_m_km, float)
    inputs = {name: np.broadcast_to(np.array(value, float), iri_m_km.shape) for name, value in inputs.items()}
    state = State(np.zeros(iri_m_km.size, int), Past.of_single_surveys(iri_m_km, inputs["age_years"]), inputs)
    return growth.as_served()(state, np.array([years], float)).wear


def test_a_known_rate_is_recovered():
    growth = fit_surface(series_of(history(noise=0.001)), "ac", LOAD, 0)
    ages, loads = np.array([1.0, 5, 8, 8]), np.array([2e4, 7e4, 2e4, 14e4])
    rises = curve_from(growth, [2.0] * 4, [1], age_years=ages, annual_esal=loads)[:, 0] - 2
    assert_allclose(rises, true_rate(ages + 0.5, loads), rtol=0.1, atol=0.005)


def test_curves_bend_where_roads_do_and_the_memberships_move_there():
    """These roads grow by 0.04 m/km a year until they pass 2 m/km, and by 0.25 after. They have no ages."""
    random = np.random.default_rng(0)
    iri = [random.uniform(1.4, 2.4, 300)]
    for _ in range(7):
        iri.append(iri[-1] + 0.04 + 0.21 / (1 + np.exp((2 - iri[-1]) / 0.08)))
    columns = {"id": [f"s{n}" for n in range(300)] * 8, "surface": ["ac"] * 2400}
    columns["survey_date"] = np.arange(8).repeat(300) * 365.25
    growth = fit_surface(
        series_of(columns | {"iri_m_km": np.ravel(iri) * random.lognormal(0, 0.01, 2400)}), "ac", (), 0
    )
    yearly = np.diff(curve_from(growth, [1.7], range(10), age_years=10)[0])
    assert yearly[0] < 0.07
    assert yearly[-1] > 0.2
    before, after = (x.system.inputs[0].memberships for x in (growth.untrained, growth.descriptor))
    assert all(new.parameters[0] < 0.8 * old.parameters[0] for old, new in zip(before, after, strict=True))


@pytest.fixture(scope="module")
def rate_model():
    series = series_of(history(sections=20))
    state, pairs = state_of(series.with_past(Variation()), series.index, LOAD), series.scored_pairs
    model = RateModel(state, pairs, series.wear[pairs.later], LOAD, series.index)
    centre = model.prior(0.05)[0]
    return model, state, pairs, centre + np.random.default_rng(0).normal(0, 0.2, centre.size)


def test_the_slopes_agree_with_finite_differences(rate_model):
    model, _, pairs, weights = rate_model
    nudges = 1e-6 * np.eye(weights.size)
    differences = [
        model.forecast(weights + x, pairs)[0] - model.forecast(weights - x, pairs)[0] for x in nudges
    ]
    assert_allclose(
        model.forecast(weights, pairs, with_slopes=True)[1], np.array(differences) / 2e-6, atol=1e-6
    )


def test_the_served_curve_is_the_fitted_one(rate_model):
    model, state, pairs, weights = rate_model
    growth = fit_surface(series_of(history(sections=20)), "ac", LOAD, 0)
    served = replace(growth, descriptor=model.descriptor(weights, "ac")).as_served()
    curve = served(state.take(pairs.earlier), pairs.horizon_years[:, None])
    assert_allclose(curve.wear[:, 0], model.forecast(weights, pairs)[0], rtol=1e-10)


def test_nothing_of_a_site_reaches_the_model_that_forecasts_it():
    columns = history(sections=40)
    before = fitted(columns).backtests[0]
    series, folds = before.series, fold_numbers(before.series.site, 0)
    # Last surveys start no pair, so they reach a forecast only by being learned from.
    spoiled = series.wear[(folds == 0) & np.roll(series.periods.starts, -1)]
    iri_m_km = columns["iri_m_km"] * np.where(np.isin(columns["iri_m_km"], spoiled), 1.2, 1)
    one, other = before.across_sites, fitted(columns | {"iri_m_km": iri_m_km}).backtests[0].across_sites
    unseen = folds[one.earlier] == 0
    for was, now in zip((*one.curve[:4], one.drift_wear), (*other.curve[:4], other.drift_wear), strict=True):
        assert_array_equal(was[unseen], now[unseen])
        assert (was[~unseen] != now[~unseen]).any()


def test_nothing_after_the_cutoff_reaches_the_forward_test():
    columns = network_columns(60)
    later = columns["survey_date"] > (2015 - 1970) * 365.25
    altered = columns | {"iri_m_km": columns["iri_m_km"] * np.where(later, 1.02, 1)}
    one, other = (fitted(x, drivers=(), cutoff_year=2014).backtests[0].forward for x in (columns, altered))
    one, other = one.where(np.isin(one.later, other.later)), other.where(np.isin(other.later, one.later))
    assert one.size > 100
    assert_array_equal(
        [*one.curve[:4], one.drift_wear[:, None]], [*other.curve[:4], other.drift_wear[:, None]]
    )
    assert_allclose(other.later_wear, one.later_wear * 1.02)


def test_each_years_survey_error_is_taken_out():
    clean, biased = (series_of(network_columns(600, year_error=sd)) for sd in (0, 0.05))

    def wobble(series):
        """Of the years' errors about a line, which nothing can tell from growth."""
        by_year = np.log(series.wear / clean.wear).reshape(-1, 8).mean(axis=0)
        return np.std(by_year - np.polyval(np.polyfit(range(8), by_year, 1), range(8)))

    assert wobble(without_year_errors(biased)) < 0.2 * wobble(biased)
    calm, noisy = (fit_surface(x, "ac", (), 0).growth.shared.survey_sd for x in (clean, biased))
    assert noisy > 1.5 * calm


def test_drift_has_the_least_absolute_error():
    series = series_of(network_columns(50))
    pairs, rate = series.scored_pairs, drift_rate(series)

    def mae(rate):
        drifted = series.wear[pairs.earlier] * (1 + rate * pairs.horizon_years)
        return np.abs(drifted - series.wear[pairs.later]).mean()

    assert mae(rate) <= min(map(mae, np.linspace(0, 0.2, 400)))


def test_a_fitted_model_holds_on_a_fresh_network():
    job, sections = ForecastJob(growth_bundle()), Sections.of(history(sections=400, seed=5))
    check(sections, job.fields)
    (test,), _ = backtests_of_model(sections, job)
    forecasts = test.across_sites.within(1, 10)
    assert errors(forecasts)["mae_m_km"] < 0.7 * errors(forecasts, DRIFT)["mae_m_km"]
    assert 85 <= coverage_percent(forecasts) <= 95
    count = counted(forecasts, 3.0)
    assert count["expected"] == pytest.approx(count["seen"], rel=0.1)


def test_a_few_wild_readings_barely_move_the_rate():
    columns = history()
    spoiled = columns | {"iri_m_km": columns["iri_m_km"] * np.where(np.arange(480) % 53 == 5, 4, 1)}
    clean, robust = (
        curve_from(fit_surface(series_of(one), "ac", LOAD, 0), [1.5, 2.5], [5], age_years=3, annual_esal=7e4)
        for one in (columns, spoiled)
    )
    assert np.abs(robust - clean).max() < 0.05


@pytest.mark.parametrize(
    "change",
    [
        lambda columns: {"cumulative_esal": 0 * columns["age_years"]},
        lambda columns: {"cumulative_esal": np.where(np.arange(48) % 3, np.nan, columns["cumulative_esal"])},
        lambda columns: {"iri_m_km": 2 + 0 * columns["age_years"]},
        lambda columns: {"iri_m_km": 5 - 0.2 * columns["age_years"]},
        lambda columns: {"iri_m_km": np.random.default_rng(0).uniform(0.1, 30, 48)},
        lambda columns: {"site": ["one", "two", "three"] * 16},
        lambda columns: {"survey_date": np.nan * columns["age_years"]},
        lambda columns: {"age_years": np.nan * columns["age_years"]},
    ],
    ids=["no load", "few loads", "no change", "smoother", "noise", "three sites", "no dates", "no ages"],
)
def test_a_small_or_odd_history_still_gives_a_rising_curve(change):
    columns = history(sections=12, surveys=4)
    growth = fitted(columns | change(columns))
    (surface,), (test,) = growth.surfaces, growth.backtests
    curve = surface.as_served()(surface.state_at_each_survey(test.series), np.arange(51.0)[None])
    assert ((np.diff(curve.wear) > 0) | (curve.wear[:, 1:] == 30)).all()
    assert np.isfinite(curve.band()).all()


@pytest.mark.parametrize("size", [{"surveys": 1}, {"sections": 5}])
def test_without_enough_repeats_the_card_says_what_is_needed(size):
    growth = fitted(history(**size), bands="23cfr490")
    assert (growth.files, growth.validation, growth.part["growth"]) == ({}, {}, {})
    assert growth.part["bands"] == {"good_below": 95, "poor_above": 170, "unit": "in/mi"}
    assert "needs 20 pairs" in growth.notes[0]


def test_a_refit_repeats_and_reports_its_progress():
    done = []
    first, second = fitted(history(30), 3, progress=done.append), fitted(history(30), 3)
    assert (first.files, first.part, first.validation) == (second.files, second.part, second.validation)
    assert done == sorted(done)
    assert 0 < done[0] < done[-1] == 1


@pytest.mark.parametrize(("surveys", "words", "figures"), [(6, "which beats", 2), (1, "Not tested", 0)])
def test_the_report_gives_a_verdict_either_way(surveys, words, figures):
    report = Report(growth_bundle().card, {})
    add_growth_section(report, fitted(history(surveys=surveys)))
    page = report.files()["report.html"].decode()
    assert words in page
    assert page.count("<figure>") == figures
