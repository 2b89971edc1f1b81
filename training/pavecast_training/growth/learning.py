"""Learns all of a growth system's weights, memberships included, from whole forecasts of later surveys."""

from contextlib import suppress

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import lsq_linear

from pavecast.columns import Floats
from pavecast_training.anfis.grid import NoRuleFiresError
from pavecast_training.growth.rate import RateModel
from pavecast_training.growth.series import Pairs, Series

# An area's rate rises and falls again, which is further from where learning starts.
_MOST_STEPS, _MOST_STEPS_FOR_AN_AREA, _MOST_RETREATS = 15, 30, 8
_LEAST_GAIN = 5e-5
# Errors under this share of the mean error count by their square, so that the loss has no corner.
_SMOOTHED_SHARE = 0.08
_LEAST_ERROR_WEAR = 1e-3


def learn(model: RateModel, series: Series, pairs: Pairs, usual_rate: float) -> Floats:
    """Least absolute error, which gives the median, by Levenberg-Marquardt on reweighted squares.

    A prior draws the weights towards growth in proportion to wear. The data outweigh it by their evidence.
    """
    centre, precision, least = model.prior(usual_rate)
    later_wear, shares = series.wear[pairs.later], series.pair_weights(pairs)
    evidence = series.evidence(pairs)

    def loss(weights: Floats, errors: Floats, scale: float) -> float:
        misfit = shares @ np.hypot(errors / scale, _SMOOTHED_SHARE)
        return float(evidence * misfit + precision @ np.square(weights - centre) / 2)

    weights, damping = centre, 1e-4 * evidence
    for _ in range(_MOST_STEPS_FOR_AN_AREA if series.index.spreads else _MOST_STEPS):
        forecast, slopes = model.forecast(weights, pairs, with_slopes=True)
        errors = forecast - later_wear
        scale = max(float(shares @ np.abs(errors)), _LEAST_ERROR_WEAR)
        pulls = slopes * (evidence * shares / (scale * np.hypot(errors, _SMOOTHED_SHARE * scale)))
        # Reweighted squares overstate this loss's curvature, and would take short steps.
        curvature = 0.7 * pulls @ slopes.T + np.diag(precision)
        gradient = pulls @ errors + precision * (weights - centre)
        before, gain = loss(weights, errors, scale), 0.0
        for _ in range(_MOST_RETREATS):
            root = np.linalg.cholesky(curvature + damping * np.eye(weights.size))
            target = -solve_triangular(root, gradient, lower=True)
            tried = weights + lsq_linear(root.T, target, (least - weights, np.inf), method="bvls").x
            tried = np.maximum(tried, least)
            with suppress(NoRuleFiresError):
                if model.keeps_order(tried):
                    gain = before - loss(tried, model.forecast(tried, pairs)[0] - later_wear, scale)
            if gain > 0:
                weights, damping = tried, damping / 3
                break
            damping *= 8
        if gain < _LEAST_GAIN * before:
            break
    return weights
