"""Ways to lessen a device's errors. Each wraps any backend, and is a backend."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.errors import RunError
from qenc_cli.execution.backends.base import Backend, Wrapper
from qenc_cli.execution.questions import Question, Request


@dataclass(frozen=True)
class DynamicalDecoupling(Wrapper):
    pulses: str

    def expand(self, request: Request) -> list[Request]:
        return [replace(request, sequence=self.pulses)]

    def require_fits(self, question: Question) -> None:
        self.inner.expecting(self.pulses).require_fits(question)

    def seconds(self, question: Question, rows: int, columns: int) -> float:
        return self.inner.expecting(self.pulses).seconds(question, rows, columns)

    @property
    def sequence(self) -> str:
        return self.pulses


@dataclass(frozen=True)
class ReadoutMitigation(Wrapper):
    def expand(self, request: Request) -> list[Request]:
        return [replace(request, correction=invert_readout)]


@dataclass(frozen=True)
class Twirling(Wrapper):
    def expand(self, request: Request) -> list[Request]:
        return [replace(request, is_twirled=True)]


def invert_readout(table: Array, confusions: Sequence[Array]) -> Array:
    """Observables whose means under readout error are the given ones' means without it."""
    tensor = table.reshape(-1, *[2] * len(confusions))
    for bit, matrix in enumerate(confusions):
        if abs(np.linalg.det(matrix)) < 1e-6:
            raise RunError("`readout_mitigation` cannot undo a readout that is wholly random.")
        axis = len(confusions) - bit
        tensor = np.moveaxis(np.tensordot(tensor, np.linalg.inv(matrix), (axis, 0)), -1, axis)
    return tensor.reshape(table.shape)


# By the option of a scenario that turns it on; each gets that option's value.
MITIGATIONS: dict[str, Callable[[Backend, Any], Backend]] = {
    "sequence": DynamicalDecoupling,
    "readout_mitigation": lambda backend, _: ReadoutMitigation(backend),
    "twirling": lambda backend, _: Twirling(backend),
}
