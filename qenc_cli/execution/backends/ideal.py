"""Answers with no noise but that of the shots, from inner products of states."""

from collections.abc import Sequence
from dataclasses import dataclass

from qenc_cli.engine.program import require_width
from qenc_cli.execution.backends.base import Answer, Backend
from qenc_cli.execution.questions import Question, Request
from qenc_cli.execution.statevector import solver

# In seconds, on one core of an ordinary server.
_GATE = 2e-8
_GATE_AN_AMPLITUDE = 0.6e-9
MULTIPLY_ADD = 0.06e-9


@dataclass(frozen=True)
class IdealSimulator(Backend):
    def execute(self, requests: Sequence[Request]) -> list[Answer]:
        return [Answer(solver(request.question).answer(request)) for request in requests]

    def require_fits(self, question: Question) -> None:
        require_width(question.state_width)

    def seconds(self, question: Question, rows: int, columns: int) -> float:
        size = 1 << question.state_width
        state = question.gates_a_row * (_GATE + size * _GATE_AN_AMPLITUDE)
        return rows * (state + columns * 4 * size * MULTIPLY_ADD)

    @property
    def is_exact(self) -> bool:
        return True


IDEAL = IdealSimulator()


def build(device: None, devices: object) -> Backend:
    return IDEAL
