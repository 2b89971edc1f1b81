"""Training runs whose answers come from MATLAB and from Jang's paper."""

import re
from itertools import product

import numpy as np
import pytest

from pavecast_training.anfis.grid import Grid
from pavecast_training.anfis.learning import Anfis, Rows, fit_anfis


def read(reference_data, name):
    return np.loadtxt(reference_data / "matlab" / name, delimiter=",", skiprows=1).T


def test_mackey_glass(reference_data):
    *x, y, matlab = read(reference_data, "training/mackey_glass.csv")
    x = np.array(x)
    fitted = fit_anfis(Grid("gbellmf", [2] * 4), Rows(x[:, :500], y[:500]), order="linear", epochs=10)
    assert np.abs(fitted.predict(x) - matlab).max() < 1e-8


def test_concrete(reference_data):
    *x, y, split = read(reference_data, "training/concrete.csv")
    training, checking = (Rows(np.array(x)[:, split == part], y[split == part]) for part in (0, 1))
    fitted = fit_anfis(Grid("gbellmf", [2] * 5), training, checking, order="linear", epochs=120)

    text = (reference_data / "matlab/fis/gbellmf_linear_concrete.fis").read_text()
    premises, consequents = (
        np.loadtxt(re.findall(rf"'{kind}',\[(.*)\]", text)).T for kind in ("gbellmf", "linear")
    )
    matlab = Anfis(fitted.grid, premises, consequents, premises, 47, np.empty(0), np.empty(0))
    assert fitted.best_epoch == 47
    assert np.abs(fitted.predict(np.array(x)) - matlab.predict(np.array(x))).max() < 1e-6


def test_jangs_three_input_function():
    def rows(values):
        x = np.array(list(product(values, repeat=3))).T
        return Rows(x, (1 + x[0] ** 0.5 + 1 / x[1] + x[2] ** -1.5) ** 2)

    training, checking = rows(np.arange(1.0, 7)), rows(np.arange(1.5, 6))
    fitted = fit_anfis(Grid("gbellmf", [2] * 3), training, order="linear", epochs=200, first_step=0.1)
    percent = [100 * np.abs(fitted.predict(x) / y - 1).mean() for x, y in (training, checking)]
    assert percent == pytest.approx([0.043, 1.066], abs=6e-4)


@pytest.mark.parametrize("order", ["constant", "linear"])
def test_a_badly_scaled_input_gives_a_finite_model(reference_data, order):
    *x, y = read(reference_data, "training/badly_scaled.csv")
    x = np.array(x)
    fitted = fit_anfis(Grid("dsigmf", [2] * 4), Rows(x, y), order=order, epochs=500)
    anywhere = np.random.default_rng(0).uniform(x.min(axis=1), x.max(axis=1), (500, 4)).T
    assert np.isfinite(fitted.predict(anywhere)).all()
    assert np.std(fitted.predict(x) - y) < y.std() / 2
