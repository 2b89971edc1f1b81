import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from pavecast_training.lanes.kriging import Kriging, lever
from pavecast_training.lanes.paper import Inputs
from pavecast_training.lanes.places import CARRIAGEWAY_STEPS
from pavecast_training.lanes.statistics import by_lane, input_correlations, lane_statistics, welch
from pavecast_training.lanes.stepwise import stepwise, term_columns
from pavecast_training.lanes.synthetic import (
    CORRELATIONS_WITH_LANE_3,
    LANE_3_CORRELATIONS,
    LANE_STATISTICS,
    highway40_table,
)
from tests.lane_surveys import paired

PAIRS = paired(highway40_table(0))
INPUTS = Inputs.of(PAIRS)


def ols(inputs, targets, terms):
    columns = term_columns((inputs - inputs.mean(axis=0)) / inputs.std(axis=0), terms)
    return sm.OLS(targets, columns).fit(method="qr")


@pytest.mark.parametrize("target", [0, 7])
@pytest.mark.parametrize(("quadratic", "to_enter", "to_leave"), [(False, 0.15, 0.15), (True, 0.05, 0.10)])
def test_stepwise_agrees_with_statsmodels_and_has_nothing_left_to_do(target, quadratic, to_enter, to_leave):
    inputs, measured = INPUTS.values, PAIRS.measured[:, target]
    found = stepwise(inputs, measured, quadratic=quadratic)
    expected = ols(inputs, measured, found.terms)
    units = [inputs.std(axis=0)[list(term)].prod() for term in found.terms]
    np.testing.assert_allclose(found.coefficients * units, expected.params, rtol=1e-6)
    np.testing.assert_allclose(found.p_values, expected.pvalues, rtol=1e-5, atol=1e-12)
    np.testing.assert_allclose(found.predict(inputs), expected.fittedvalues, rtol=1e-8)

    factors = {(number,) for term in found.terms if len(term) == 2 for number in term}
    assert factors <= set(found.terms)
    assert bool(factors) == quadratic
    assert all(
        p <= to_leave
        for term, p in zip(found.terms[1:], found.p_values[1:], strict=True)
        if term not in factors
    )
    for term in {(number,) for number in range(inputs.shape[1])} - set(found.terms):
        assert ols(inputs, measured, [*found.terms, term]).pvalues[-1] >= to_enter


def test_stepwise_takes_one_of_exactly_collinear_inputs():
    chainage_km = np.linspace(247, 275, 60)
    inputs = np.column_stack([chainage_km, 26 + chainage_km / 111, np.ones(60)])
    found = stepwise(inputs, 2 + 0.1 * chainage_km, quadratic=True)
    assert len(found.terms) == 2
    np.testing.assert_allclose(found.predict(inputs), 2 + 0.1 * chainage_km)


def test_banded_kriging_equals_the_dense_gaussian_process():
    random = np.random.default_rng(0)
    places = random.integers(0, 90, 70) + CARRIAGEWAY_STEPS * random.choice([-1, 1], 70)
    inputs, targets, weights = random.normal(size=(70, 2)), random.normal(size=70), random.uniform(0.5, 2, 70)
    drift = Kriging(places, 0.05, inputs, 0, weights, slope_drifts=True).fit(targets, np.zeros(8))
    asked = CARRIAGEWAY_STEPS + np.arange(-9, 99)

    def covariances(at):
        apart = np.abs(at[:, None] - places)
        return [
            variance * np.exp(-apart / length) * (lever(inputs[:, 0]) if process % 2 else 1)
            for process, (variance, length) in enumerate(
                zip([2, 0.1, 1, 0.3, 0.6, 0.05], drift.lengths_in_steps, strict=True)
            )
        ]

    within = covariances(places)
    kernel = (
        sum(within[::2]) + lever(inputs[:, :1]) * sum(within[1::2]) + (inputs * [100, 0.02]) @ inputs.T + 100
    )
    dual = np.linalg.solve(kernel + np.diag(1 / weights), targets)
    np.testing.assert_allclose(drift.at(asked).reshape(6, -1), np.array(covariances(asked)) @ dual, atol=1e-4)


def test_welch_matches_scipy():
    lanes = by_lane(PAIRS, "rut_mm")
    expected = stats.ttest_ind(lanes[1][:400], lanes[2], equal_var=False)
    assert welch(np.append(lanes[1][:400], np.nan), lanes[2]) == pytest.approx(
        {"t": expected.statistic, "DF": int(expected.df), "p": expected.pvalue}, rel=1e-3
    )


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_the_synthetic_highway_follows_tables_1_and_2(seed):
    pairs = paired(highway40_table(seed))
    assert (pairs.size, len(pairs.targets)) == (568, 12)
    for row in lane_statistics(pairs):
        lane, number = row["Lane"], pairs.indices.index(row["Index"])
        found = [row[name] for name in ("Mean", "SD", "Least", "Greatest")]
        assert found == pytest.approx(LANE_STATISTICS[lane][number], rel=0.08)
        if lane != 3:
            assert row["R"] == pytest.approx(CORRELATIONS_WITH_LANE_3[lane][number], abs=0.04)
    inputs = Inputs.of(pairs)
    found = {(row["Input"], row["With"]): row["R"] for row in input_correlations(inputs)}
    for index, published in zip(pairs.indices, LANE_3_CORRELATIONS, strict=True):
        assert [found[name, index] for name in inputs.names[: len(published)]] == pytest.approx(
            published, abs=0.05
        )
    assert found["chainage_km", "lon"] == pytest.approx(0.998, abs=0.002)
