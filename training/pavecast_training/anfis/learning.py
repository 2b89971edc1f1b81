"""Hybrid learning and plain back-propagation. The hybrid recipe gives the numbers of MATLAB's `anfis`."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.linalg import lapack

from pavecast.columns import Floats
from pavecast_training.anfis.grid import Grid, NoRuleFiresError

Order = Literal["constant", "linear"]
Learning = Literal["hybrid", "backprop"]
StopReason = Literal["ran every epoch", "the gradient vanished", "no rule fired for a row"]

_RIDGE = 1e-6


class Rows(NamedTuple):
    """`x` is [inputs, rows]."""

    x: Floats
    y: Floats


@dataclass(frozen=True)
class Anfis:
    """The system of the best epoch, which counts from 1, and how training went."""

    grid: Grid
    premises: Floats
    consequents: Floats
    first_premises: Floats
    best_epoch: int
    training_rmse: Floats
    checking_rmse: Floats
    stop_reason: StopReason = "ran every epoch"

    def predict(self, x: Floats) -> Floats:
        terms = rule_terms(x, "linear" if len(self.consequents) > 1 else "constant")
        strengths = self.grid.fire(self.premises, x).strengths
        output: Floats = ((self.consequents @ strengths) * terms).sum(axis=0)
        return output


class StepSize:
    """Jang's rule: grow after four falls of the error in a row, and shrink after two rises and falls."""

    def __init__(self, size: float) -> None:
        self.size = size
        self._errors: list[float] = []
        self._grew_at = self._shrank_at = 0

    def step(self, gradient: Floats, error: float) -> Floats | None:
        """The move against `gradient`, or None if it gives no direction. Only then does the size adapt."""
        length = float(np.vdot(gradient, gradient)) ** 0.5
        if not 0 < length < np.inf:
            return None
        move: Floats = gradient * (-self.size / length)
        self._errors.append(error)
        if (epoch := len(self._errors)) >= 5:
            a, b, c, d, e = self._errors[-5:]
            if a < b > c < d > e and epoch - self._shrank_at >= 4:
                self.size, self._shrank_at = self.size * 0.9, epoch
            elif a > b > c > d > e and epoch - self._grew_at >= 4:
                self.size, self._grew_at = self.size * 1.1, epoch
        return move


def rule_terms(x: Floats, order: Order) -> Floats:
    """What each rule's coefficients multiply."""
    ones = np.ones((1, x.shape[1]))
    return np.vstack([x, ones]) if order == "linear" else ones


def fit_anfis(
    grid: Grid,
    training: Rows,
    checking: Rows | None = None,
    *,
    order: Order = "constant",
    learning: Learning = "hybrid",
    epochs: int = 10,
    first_step: float = 0.01,
) -> Anfis:
    """Train from evenly spaced memberships. The best epoch is that of least checking, else training, error.

    An epoch whose memberships leave a gap in the training range is passed over. Outside that range the
    checking rows are held at its edge, as a served model holds them.
    """
    low, high, size = training.x.min(axis=1), training.x.max(axis=1), training.y.size
    x, y = training
    if checking is not None:
        x, y = np.hstack([x, checking.x.clip(low[:, None], high[:, None])]), np.append(y, checking.y)
    x = np.ascontiguousarray(x)
    terms = rule_terms(x, order)
    premises = first_premises = grid.premises(*grid.even_spacing(low, high))
    consequents = np.zeros((len(terms), grid.rules))
    consequents[-1] = training.y.mean()
    step_size, pull = StepSize(first_step), np.zeros(y.size)
    history: list[tuple[Floats, Floats]] = []
    squares: list[tuple[float, float]] = []
    stop_reason: StopReason = "ran every epoch"

    for _ in range(epochs):
        try:
            firing = grid.fire(premises, x)
        except NoRuleFiresError:
            stop_reason = "no rule fired for a row"
            break
        design = firing.strengths
        if order == "linear":
            design = (terms[:, None] * design).reshape(-1, y.size)
        if learning == "hybrid":
            consequents = _least_squares(design[:, :size], training.y).reshape(consequents.shape)
        output = consequents.ravel() @ design
        errors = output - y
        pull[:size] = errors[:size]
        history.append((premises, consequents))
        squares.append((float(pull @ pull), float(errors[size:] @ errors[size:])))

        rule_outputs = consequents.T @ terms if order == "linear" else consequents.T
        gradient = grid.premise_gradient(firing, rule_outputs, output, pull).ravel()
        if learning == "backprop":
            gradient = np.append(gradient, design @ pull)
        if (move := step_size.step(gradient, squares[-1][0])) is None:
            stop_reason = "the gradient vanished"
            break
        if learning == "backprop":
            consequents = consequents + move[premises.size :].reshape(consequents.shape)
        premises = premises + move[: premises.size].reshape(premises.shape)
        if grid.family.has_corners:
            premises.sort(axis=0)

    training_rmse, checking_rmse = np.sqrt(np.array(squares) / [size, max(y.size - size, 1)]).T
    ranked = np.argsort(training_rmse if checking is None else checking_rmse, kind="stable").tolist()
    best = next(epoch for epoch in ranked if grid.covers(history[epoch][0], low, high))
    checking_rmse = checking_rmse[:0] if checking is None else checking_rmse
    premises, consequents = history[best]
    return Anfis(
        grid, premises, consequents, first_premises, best + 1, training_rmse, checking_rmse, stop_reason
    )


def _least_squares(design: Floats, y: Floats) -> Floats:
    """Ridge regression by the normal equations, or by SVD where their rounding error drowns the ridge."""
    gram = design @ design.T
    diagonal = gram.ravel()[:: len(gram) + 1]
    diagonal += _RIDGE
    _, solution, failed = lapack.dposv(gram, design @ y)
    if failed:
        stacked = np.vstack([design.T, np.sqrt(_RIDGE) * np.eye(len(gram))])
        return np.asarray(np.linalg.lstsq(stacked, np.append(y, np.zeros(len(gram))))[0])
    return np.asarray(solution)
