"""What the simulators of wide noisy circuits have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from qenc_cli.arrays import Array
from qenc_cli.engine.lowering import Lowered


class NoisyCircuit(NamedTuple):
    """The inputs of `lowered` are `left` values, then `right` values, and then shared ones."""

    lowered: Lowered
    qubits: int
    measured: Sequence[int]
    left: int
    right: int


class Means(NamedTuple):
    """`values` is (left rows, right rows, products). None is off by more than `error`."""

    values: Array
    error: float = 0.0


class WideSimulator(ABC):
    """Making one raises `Unstructured` if it cannot take the circuit."""

    name: ClassVar[str]

    @abstractmethod
    def means(self, left: Array, right: Array, factors: Array, shared: Array) -> Means:
        """Of products over the measured qubits; `factors` is (products, measured, 2 outcomes)."""

    @abstractmethod
    def seconds(self, rows: int, columns: int) -> float:
        """Roughly, on one usual core (`engine.pace`)."""
