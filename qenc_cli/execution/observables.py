"""What is estimated from measured bits, as functions of an outcome."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import Any, Literal, NamedTuple

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.errors import InputError

# From the observables' table and each measured qubit's readout errors, to the table to use.
Correction = Callable[[Array, Sequence[Array]], Array]
_MOST_LISTED_QUBITS = 6


class Products(NamedTuple):
    """Observables as sums of products over the measured qubits, which need no table of outcomes.

    `coefficients` is (observables, products), and `factors` (products, qubits, a bit's 2 values).
    """

    coefficients: Array
    factors: Array

    def combined(self, means: Array) -> Array:
        """The observables' means, from the products' on the last axis."""
        return (means @ self.coefficients.T).real

    def corrected(self, correction: Correction, confusions: Sequence[Array]) -> "Products":
        pairs = zip(self.factors.swapaxes(0, 1), confusions, strict=True)
        factors = np.stack([correction(table, [matrix]) for table, matrix in pairs], axis=1)
        # A qubit that a product ignores stays ignored, to the last bit.
        is_read = (self.factors != 1).any(axis=2, keepdims=True)
        return Products(self.coefficients, np.where(is_read, factors, 1))

    def values(self, bits: Array) -> Array:
        """(observables, outcomes), for `bits` of shape (outcomes, measured qubits)."""
        products = np.ones((len(self.factors), len(bits)), self.factors.dtype)
        for product, qubit in np.argwhere((self.factors != 1).any(axis=2)):
            products[product] *= self.factors[product, qubit, bits[:, qubit]]
        return self.combined(products.T).T


def frequencies(probabilities: Array, shots: int, rng: Any) -> Array:
    """How often each outcome, on the last axis, comes in so many shots."""
    # Rounded, so that the last bit of a probability never changes what is drawn.
    clean = probabilities.clip(0).round(12)
    return rng.multinomial(shots, clean / clean.sum(-1, keepdims=True))


class Observables(ABC):
    @abstractmethod
    def values(self, bits: Array) -> Array:
        """(observables, outcomes), for `bits` of shape (outcomes, measured qubits)."""

    def products(self, qubits: int) -> Products:
        """For wide circuits. Unless a subclass knows better, each outcome is a product."""
        if qubits > _MOST_LISTED_QUBITS:
            raise InputError(
                f"On a wide circuit this readout must measure at most {_MOST_LISTED_QUBITS} "
                f"qubits, but measures {qubits}. Use another readout, or fewer features (`pca`)."
            )
        bits = bits_of(np.arange(1 << qubits), qubits)
        return Products(self.values(bits), np.eye(2)[bits])

    def sampled(self, products: Products, means: Array, shots: int, rng: Any) -> Array:
        """Estimates from so many shots, given the exact means of its `products`."""
        return products.combined(frequencies(means.real, shots, rng)) / shots


@dataclass(frozen=True)
class AllZero(Observables):
    def values(self, bits: Array) -> Array:
        return (bits.sum(axis=1) == 0)[None].astype(float)

    def products(self, qubits: int) -> Products:
        return Products(np.ones((1, 1)), np.tile([1.0, 0.0], (1, qubits, 1)))

    def sampled(self, products: Products, means: Array, shots: int, rng: Any) -> Array:
        return rng.binomial(shots, means.real.clip(0, 1).round(12)) / shots


@dataclass(frozen=True)
class PauliZ(Observables):
    """Of each measured qubit."""

    def values(self, bits: Array) -> Array:
        return 1 - 2 * bits.T.astype(np.int8, order="C")

    def products(self, qubits: int) -> Products:
        return Products(
            np.eye(qubits), np.stack([np.ones((qubits, qubits)), 1 - 2 * np.eye(qubits)], 2)
        )

    def sampled(self, products: Products, means: Array, shots: int, rng: Any) -> Array:
        return self.drawn(means.real, shots, rng)

    @staticmethod
    def drawn(means: Array, shots: int, rng: Any) -> Array:
        """Each qubit's shots on their own: its error is right, but independent of the others'."""
        return 2 * rng.binomial(shots, ((1 + means) / 2).clip(0, 1).round(12)) / shots - 1


@dataclass(frozen=True)
class Correlations(Observables):
    """Z of each measured qubit, then ZZ of each pair, all from the same shots."""

    def values(self, bits: Array) -> Array:
        signs = PauliZ().values(bits)
        return np.vstack([signs, *(a * b for a, b in combinations(signs, 2))])


@dataclass(frozen=True)
class ClassIndicators(Observables):
    """An outcome names the class of its parity, or of its value modulo the number of classes."""

    rule: Literal["parity", "modulo"]
    classes: int

    def _worth(self, qubits: int) -> list[int]:
        """What each qubit's bit adds to the class."""
        return [pow(1 if self.rule == "parity" else 2, q, self.classes) for q in range(qubits)]

    def products(self, qubits: int) -> Products:
        """A class's indicator is a Fourier series in the sum of the bits' worths."""
        classes = np.arange(self.classes)
        roots = (
            np.exp(2j * np.pi * classes / self.classes) if self.classes > 2 else 1.0 - 2 * classes
        )
        powers = np.multiply.outer(np.outer(classes, self._worth(qubits)), [0, 1])
        coefficients = roots[-np.outer(classes, classes) % self.classes] / self.classes
        return Products(coefficients, roots[powers % self.classes])

    def sampled(self, products: Products, means: Array, shots: int, rng: Any) -> Array:
        return frequencies(products.combined(means), shots, rng) / shots

    def values(self, bits: Array) -> Array:
        total = np.zeros(len(bits), int)
        for worth, column in zip(self._worth(bits.shape[1]), bits.T, strict=True):
            total += worth * column.astype(int)
        return (total % self.classes == np.arange(self.classes)[:, None]).astype(float)


def bits_of(outcomes: Array, qubits: int) -> Array:
    """(outcomes, qubits), from integers whose lowest bit is the first qubit's."""
    octets = np.asarray(outcomes, "<u8").view(np.uint8).reshape(-1, 8)
    return np.unpackbits(octets, axis=1, count=qubits, bitorder="little")


@lru_cache(32)
def table(observables: Observables, qubits: int) -> Array:
    """The values of all 2**qubits outcomes, for backends that hold every outcome's probability."""
    return observables.values(bits_of(np.arange(1 << qubits), qubits))
