import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pavecast_training.lanes.paper import train_network
from pavecast_training.networks.bayesian import Stop, fit_network
from pavecast_training.networks.network import Network, design_of


def fitted(inputs, targets, neurons, **limits):
    start = Network.nguyen_widrow(inputs.shape[1], neurons, np.random.default_rng(1))
    return fit_network(inputs, targets, start, **limits)


@given(st.integers(1, 5), st.integers(1, 6), st.integers(0, 99))
def test_jacobian_matches_finite_differences(inputs, neurons, seed):
    random = np.random.default_rng(seed)
    network, cases = Network.nguyen_widrow(inputs, neurons, random), random.uniform(-1, 1, (7, inputs))
    differences = [
        Network.of_weights(network.weights + step, neurons).predict(cases)
        - Network.of_weights(network.weights - step, neurons).predict(cases)
        for step in 1e-6 * np.eye(network.weights.size)
    ]
    design = design_of(cases)
    jacobian = network.jacobian(design, network.activations(design))
    np.testing.assert_allclose(jacobian, np.array(differences) / 2e-6, atol=1e-8)


def test_an_oversized_network_finds_the_curve_and_not_the_noise():
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, (80, 1))
    fit = fitted(x, np.sin(4 * x[:, 0]) + random.normal(0, 0.1, 80), 20)
    grid = np.linspace(-0.95, 0.95, 99)
    assert np.sqrt(np.mean((fit.network.predict(grid[:, None]) - np.sin(4 * grid)) ** 2)) < 0.05
    assert 4 < fit.effective_parameters < 12
    assert fit.stop != Stop.EPOCHS


def test_the_epoch_limit_is_kept_and_named():
    x = np.random.default_rng(0).uniform(-1, 1, (50, 2))
    fit = fitted(x, x[:, 0] * x[:, 1], 4, epochs=7)
    assert (fit.epochs, fit.stop) == (7, Stop.EPOCHS)


@pytest.mark.parametrize("cases", [1, 3, 40])
@pytest.mark.parametrize("slope", [0, 0.5])
def test_exact_or_scant_data_gives_a_finite_network(cases, slope):
    x = np.linspace(-1, 1, cases)[:, None].repeat(2, axis=1)
    fit = fitted(x, slope * x[:, 0], 8)
    assert np.isfinite([*fit.network.weights, fit.log_evidence]).all()
    assert fit.effective_parameters <= cases + 1e-3


@pytest.mark.parametrize(("neurons", "least", "most"), [(2, 0.6, 0.8), (10, 0.15, 0.23)])
def test_errors_are_those_of_r_brnn(reference_data, neurons, least, most):
    table = pl.read_csv(reference_data / "matlab/training/brnn_twoinput.csv").to_numpy()
    random = np.random.default_rng(0)
    restarts = [train_network(table[:, :2], table[:, 2], neurons, random) for _ in range(3)]
    best = max(restarts, key=lambda network: network.fit.log_evidence)
    assert least < np.sqrt(np.mean((best.predict(table[:, :2]) - table[:, 2]) ** 2)) < most
