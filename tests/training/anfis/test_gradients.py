import numpy as np
import pytest

from pavecast_training.anfis.grid import Grid, NoRuleFiresError
from pavecast_training.anfis.learning import Rows, StepSize, fit_anfis, rule_terms
from pavecast_training.anfis.memberships import SHAPES


def hill(seed, size=150):
    x = np.random.default_rng(seed).uniform(0, 3, (2, size))
    return Rows(x, np.sin(x[0]) * np.exp(-x[1] / 2) + 2)


@pytest.mark.parametrize("counts", [(3, 2), (1, 4)])
@pytest.mark.parametrize("order", ["constant", "linear"])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_gradient_matches_finite_differences(shape, order, counts):
    random, (x, y), grid = np.random.default_rng(1), hill(0), Grid(shape, counts)
    premises = grid.premises(*grid.even_spacing(np.zeros(2), np.full(2, 3.0)))
    premises += random.normal(0, 0.03, premises.shape)
    terms = rule_terms(x, order)
    rule_outputs = random.normal(size=(grid.rules, len(terms))) @ terms

    def output_at(moved):
        return (grid.fire(moved, x).strengths * rule_outputs).sum(axis=0)

    def loss(moved):
        return ((output_at(moved) - y) ** 2).sum() / 2

    nudges = 1e-6 * np.eye(premises.size).reshape(-1, *premises.shape)
    expected = [(loss(premises + nudge) - loss(premises - nudge)) / 2e-6 for nudge in nudges]
    output = output_at(premises)
    gradient = grid.premise_gradient(grid.fire(premises, x), rule_outputs, output, output - y)
    assert np.abs(expected).max() > 0.1
    assert gradient.ravel() == pytest.approx(expected, rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("learning", ["hybrid", "backprop"])
@pytest.mark.parametrize("order", ["constant", "linear"])
@pytest.mark.parametrize("shape", SHAPES)
def test_learning_lowers_the_error_and_keeps_the_best_checking_epoch(shape, order, learning):
    training, checking = hill(0), hill(1, 40)
    fitted = fit_anfis(Grid(shape, (3, 2)), training, checking, order=order, learning=learning, epochs=80)
    assert fitted.training_rmse[-1] < 0.9 * fitted.training_rmse[0]
    assert fitted.best_epoch == fitted.checking_rmse.argmin() + 1
    error = np.sqrt(np.mean((fitted.predict(training.x) - training.y) ** 2))
    assert error == pytest.approx(fitted.training_rmse[fitted.best_epoch - 1])


@pytest.mark.parametrize(
    ("errors", "factor"),
    [([5, 4, 3, 2, 1], 1.1), ([1, 2, 1, 2, 1], 0.9), ([5, 4, 3, 2, 3], 1), (range(9, 0, -1), 1.21)],
)
def test_the_step_adapts_by_jangs_rules(errors, factor):
    step_size = StepSize(1.0)
    for error in errors:
        step_size.step(np.ones(2), error)
    assert step_size.size == pytest.approx(factor)


def test_a_narrow_gap_between_memberships_is_found():
    grid, low, high = Grid("trimf", [2]), np.zeros(1), np.ones(1)
    gapped = np.array([[-1, 0, 0.50001], [0.50002, 1, 2]]).T
    assert grid.covers(grid.premises(*grid.even_spacing(low, high)), low, high)
    assert not grid.covers(gapped, low, high)
    with pytest.raises(NoRuleFiresError):
        grid.fire(gapped, np.array([[0.500015]]))
