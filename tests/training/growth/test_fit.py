from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pavecast.checks import check
from pavecast.columns import Sections
from pavecast.fuzzy.runner import FuzzyRunner
from pavecast.jobs.forecast import ForecastJob
from pavecast_training.growth.backtest import CONSTANT_DRIFT, FORECAST, cross_validated, headline, of_model
from pavecast_training.growth.fit import fit_surface
from pavecast_training.growth.part import fit_growth, pairs_by_surface
from pavecast_training.growth.rate import RATE, RateModel
from pavecast_training.reports.document import Report
from pavecast_training.reports.growth import add_growth_section
from pavecast_training.roughness.folds import fold_numbers
from tests.histories import growth_bundle, history, true_rate


def pairs_of(columns):
    return pairs_by_surface(Sections.of(columns))[0]["ac"]


def test_a_known_rate_is_recovered():
    runner = FuzzyRunner(fit_growth(Sections.of(history(noise=0.001)), 0).files, "ac.growth")
    ages, loads = np.array([1.0, 5, 9, 9]), np.array([2e4, 7e4, 2e4, 14e4])
    (rates,) = runner.run({"age_years": ages, "annual_esal": loads, "iri_m_km": np.full(4, 2.0)})
    assert runner.descriptor.outcome.name == RATE
    assert_allclose(rates, true_rate(ages, loads), rtol=0.1)


def test_the_served_curve_is_the_fitted_one():
    pairs = pairs_of(history())
    model = RateModel(pairs)
    coefficients = model.fit(np.ones(pairs.size, bool), 1.0)
    fitted = fit_surface(pairs, "ac", 0)._replace(descriptor=model.descriptor(coefficients, "ac"))
    served = fitted.as_served()(pairs.earlier, pairs.horizon_years[:, None]).iri[:, 0]
    assert_allclose(served - pairs.earlier.iri_m_km, model.design @ coefficients, rtol=1e-10)


def test_nothing_of_a_site_reaches_its_own_forecast_or_band():
    pairs = pairs_of(history())
    unseen = fold_numbers(pairs.sites, 0) == 0
    altered = replace(pairs, later_iri_m_km=pairs.later_iri_m_km * np.where(unseen, 2, 1))
    before, after = (cross_validated(one, "ac", 0, lambda: None) for one in (pairs, altered))
    for name in ("forecast", "low", "high", "constant_drift"):
        assert_array_equal(getattr(before, name)[unseen], getattr(after, name)[unseen])
        assert (getattr(before, name)[~unseen] != getattr(after, name)[~unseen]).any()


def test_a_fitted_model_holds_on_a_fresh_network():
    job, sections = ForecastJob(growth_bundle()), Sections.of(history(sections=400, seed=5))
    check(sections, job.fields)
    (test,), _ = of_model(sections, job)
    rows = headline(test.pairs)[1]
    assert test.scores(FORECAST, rows)["mae_m_km"] < 0.7 * test.scores(CONSTANT_DRIFT, rows)["mae_m_km"]
    assert 85 <= test.coverage_percent(rows) <= 95


def test_a_few_wild_readings_barely_move_the_rate():
    columns = history()
    spoiled = columns | {"iri_m_km": columns["iri_m_km"] * np.where(np.arange(480) % 53 == 5, 4, 1)}
    pairs = pairs_of(columns)
    clean, robust = (
        fit_surface(pairs_of(one), "ac", 0).as_served()(pairs.earlier, np.array([[5.0]])).iri
        for one in (columns, spoiled)
    )
    assert np.abs(robust - clean).mean() < 0.05


@pytest.mark.parametrize(
    "change",
    [
        lambda columns: {"cumulative_esal": 0 * columns["age_years"]},
        lambda columns: {"iri_m_km": 2 + 0 * columns["age_years"]},
        lambda columns: {"iri_m_km": 5 - 0.2 * columns["age_years"]},
        lambda columns: {"site": ["one", "two", "three"] * 16},
        lambda columns: {"survey_date": np.nan * columns["age_years"]},
    ],
    ids=["no load", "no change", "smoother with age", "three sites", "no dates"],
)
def test_a_small_or_odd_history_still_gives_a_rising_curve(change):
    columns = history(sections=12, surveys=4)
    growth = fit_growth(Sections.of(columns | change(columns)), 0)
    curve = growth.surfaces[0].as_served()(growth.backtests[0].pairs.earlier, np.arange(51.0)[None])
    assert (np.diff(curve.iri) > 0).all()
    assert np.isfinite([curve.low, curve.high]).all()


@pytest.mark.parametrize("size", [{"surveys": 1}, {"sections": 5}])
def test_without_enough_repeats_the_card_says_that_the_family_curve_is_shifted(size):
    growth = fit_growth(Sections.of(history(**size)), 0, bands="23cfr490")
    assert (growth.files, growth.validation, growth.part["growth"]) == ({}, {}, {})
    assert growth.part["bands"] == {"good_below": 95, "poor_above": 170, "unit": "in/mi"}
    assert "shift the family curve" in growth.notes[0]


def test_a_refit_repeats_and_reports_its_progress():
    done = []
    first, second = fit_growth(Sections.of(history()), 3, done.append), fit_growth(Sections.of(history()), 3)
    assert (first.files, first.part, first.validation) == (second.files, second.part, second.validation)
    assert done == sorted(done)
    assert 0 < done[0] < done[-1] == 1


@pytest.mark.parametrize(("surveys", "words", "figures"), [(6, "which beats", 1), (1, "Not tested", 0)])
def test_the_report_gives_a_verdict_either_way(surveys, words, figures):
    report = Report(growth_bundle().card, {})
    add_growth_section(report, fit_growth(Sections.of(history(surveys=surveys)), 0))
    page = report.files()["report.html"].decode()
    assert words in page
    assert page.count("<figure>") == figures
