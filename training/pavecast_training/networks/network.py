"""A network of one tanh layer and a linear output."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pavecast.columns import Floats


@dataclass(frozen=True)
class Network:
    """y = output . tanh(hidden @ [x, 1]) + bias, where `hidden` has a row for each neuron."""

    hidden: Floats
    output: Floats
    bias: float

    @classmethod
    def of_weights(cls, weights: Floats, neurons: int) -> Self:
        """From one vector: the hidden rows, the output weights, the bias."""
        return cls(weights[: -neurons - 1].reshape(neurons, -1), weights[-neurons - 1 : -1], weights[-1])

    @classmethod
    def nguyen_widrow(cls, inputs: int, neurons: int, random: np.random.Generator) -> Self:
        """A random start whose neurons share out the cube [-1, 1] between them."""
        length = 0.7 * neurons ** (1 / inputs)
        slopes = random.normal(size=(neurons, inputs))
        slopes *= length / np.linalg.norm(slopes, axis=1, keepdims=True)
        offsets = random.uniform(-length, length, neurons)
        return cls(np.column_stack([slopes, offsets]), random.uniform(-0.5, 0.5, neurons), 0.0)

    @property
    def weights(self) -> Floats:
        return np.concatenate([self.hidden.ravel(), self.output, [self.bias]])

    def times(self, factor: float) -> Self:
        return type(self)(self.hidden, factor * self.output, factor * self.bias)

    def plus(self, constant: float) -> Self:
        return type(self)(self.hidden, self.output, self.bias + constant)

    def predict(self, inputs: Floats) -> Floats:
        """From a row of inputs for each case."""
        predicted: Floats = self.output @ self.activations(design_of(inputs)) + self.bias
        return predicted

    def activations(self, design: Floats) -> Floats:
        by_neuron: Floats = np.tanh(self.hidden @ design)
        return by_neuron

    def jacobian(self, design: Floats, activations: Floats) -> Floats:
        """The derivative of each case's output (across) by each weight (down)."""
        neurons, cases = activations.shape
        jacobian = np.empty((self.hidden.size + neurons + 1, cases))
        slopes = (1 - activations * activations) * self.output[:, None]
        np.multiply(slopes[:, None], design, out=jacobian[: self.hidden.size].reshape(neurons, -1, cases))
        jacobian[self.hidden.size : -1] = activations
        jacobian[-1] = 1
        return jacobian


def design_of(inputs: Floats) -> Floats:
    """A column for each case, ending in the 1 that the neurons' offsets multiply."""
    return np.ascontiguousarray(np.vstack([inputs.T, np.ones(len(inputs))]))


def mean_network(members: Sequence[Network]) -> Network:
    """One network that gives the mean of these."""
    output = np.concatenate([member.output for member in members]) / len(members)
    bias = float(np.mean([member.bias for member in members]))
    return Network(np.vstack([member.hidden for member in members]), output, bias)
