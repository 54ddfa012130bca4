"""Answers with no noise but that of the shots, from inner products of states."""

from collections.abc import Sequence
from dataclasses import dataclass

from qenc_cli.execution import solvers
from qenc_cli.execution.backends.base import Answer, Backend
from qenc_cli.execution.questions import Question, Request

MULTIPLY_ADD = solvers.MULTIPLY_ADD


@dataclass(frozen=True)
class IdealSimulator(Backend):
    def execute(self, requests: Sequence[Request]) -> list[Answer]:
        return [Answer(solvers.solver(request.question).answer(request)) for request in requests]

    def require_fits(self, question: Question) -> None:
        solvers.state_size(question)

    def seconds(self, question: Question, rows: int, columns: int) -> float:
        return solvers.seconds(question, rows, columns)

    @property
    def is_exact(self) -> bool:
        return True


IDEAL = IdealSimulator()


def build(device: None, devices: object) -> Backend:
    return IDEAL
