"""What is estimated from measured bits, as functions of an outcome."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from qenc_cli.arrays import Array


class Observables(ABC):
    @abstractmethod
    def values(self, bits: Array) -> Array:
        """(observables, outcomes), for `bits` of shape (outcomes, measured qubits)."""


@dataclass(frozen=True)
class AllZero(Observables):
    def values(self, bits: Array) -> Array:
        return (bits.sum(axis=1) == 0)[None].astype(float)


@dataclass(frozen=True)
class PauliZ(Observables):
    """Of each measured qubit."""

    def values(self, bits: Array) -> Array:
        return 1 - 2 * bits.T.astype(np.int8, order="C")


@dataclass(frozen=True)
class ClassIndicators(Observables):
    """An outcome names the class of its parity, or of its value modulo the number of classes."""

    rule: Literal["parity", "modulo"]
    classes: int

    def values(self, bits: Array) -> Array:
        base = 1 if self.rule == "parity" else 2
        total = np.zeros(len(bits), int)
        for qubit, column in enumerate(bits.T):
            total += pow(base, qubit, self.classes) * column.astype(int)
        return (total % self.classes == np.arange(self.classes)[:, None]).astype(float)


def bits_of(outcomes: Array, qubits: int) -> Array:
    """(outcomes, qubits), from integers whose lowest bit is the first qubit's."""
    octets = np.asarray(outcomes, "<u8").view(np.uint8).reshape(-1, 8)
    return np.unpackbits(octets, axis=1, count=qubits, bitorder="little")


@lru_cache(32)
def table(observables: Observables, qubits: int) -> Array:
    """The values of all 2**qubits outcomes, for backends that hold every outcome's probability."""
    return observables.values(bits_of(np.arange(1 << qubits), qubits))
