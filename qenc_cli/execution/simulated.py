"""Answers from a simulated device."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial, reduce
from typing import Any

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.config.scenarios import Device, Textbook
from qenc_cli.engine.machine import chunks
from qenc_cli.engine.noisy import NoisyProgram, require_noisy_width
from qenc_cli.execution import outcomes
from qenc_cli.execution.calibration import Calibration
from qenc_cli.execution.noise import Noisy, with_chip_noise, with_textbook_noise
from qenc_cli.execution.questions import Experiment, Overlap, Question, Request
from qenc_cli.execution.scheduling import schedule


def simulated_experiments(question: Question) -> list[Experiment]:
    if isinstance(question, Overlap) and question.mixed:
        return [question.preparation]
    return question.experiments


@dataclass(frozen=True)
class Simulated:
    """An executor. A textbook channel has no calibration."""

    device: Device
    calibration: Calibration | None
    engine: str = "auto"

    def __call__(self, requests: Sequence[Request]) -> list[Array]:
        # Requests about the same rows, as of several seeds, share the simulation of those rows.
        alike: dict[object, list[int]] = defaultdict(list)
        for index, one in enumerate(requests):
            sampling = one.sampling
            alike[one.question, sampling.sequence, sampling.mitigate, one.left.tobytes()].append(
                index
            )
        answers: dict[int, Array] = {}
        for indexes in alike.values():
            found = self._answer([requests[index] for index in indexes])
            answers.update(zip(indexes, found, strict=True))
        return [outcomes.mirrored(one, answers[index]) for index, one in enumerate(requests)]

    def _answer(self, requests: list[Request]) -> list[Array]:
        question = requests[0].question
        if isinstance(question, Overlap) and question.mixed:
            return [self._hilbert_schmidt(question, request) for request in requests]
        parts = [self._measure(experiment, requests) for experiment in question.experiments]
        return [np.concatenate(answers, axis=2) for answers in zip(*parts, strict=True)]

    def _measure(self, experiment: Experiment, requests: list[Request]) -> list[Array]:
        left, sampling = requests[0].left, requests[0].sampling
        noisy, program = _compiled(self, experiment, sampling.sequence)
        observables = experiment.observables
        if sampling.mitigate:
            observables = outcomes.mitigated(observables, noisy.confusions)
        group, values = outcomes.grouped(observables)
        # The last group has whatever probability is left.
        effects = (group == np.arange(max(1, values.shape[1] - 1))[:, None]).astype(float)
        # A sweep of shots asks about the same pairs again.
        distinct = {request.right.tobytes(): request.right for request in requests}
        starts = dict(zip(distinct, np.cumsum([0, *map(len, distinct.values())]), strict=False))
        right = np.concatenate(list(distinct.values()))
        blocks: list[list[Array]] = [[] for _ in requests]
        for rows in chunks(len(left), 8 * len(right) * len(effects), 1 << 28):
            known = _over_draws(noisy, partial(program.expectations, left[rows], right, effects))
            whole = np.concatenate([known, 1 - known.sum(2, keepdims=True)], 2)[
                ..., : len(values.T)
            ]
            for request, block in zip(requests, blocks, strict=True):
                start = starts[request.right.tobytes()]
                block.append(
                    outcomes.estimate(
                        request.sampling.shots,
                        request.rng,
                        whole[:, start : start + len(request.right)],
                        values,
                    )
                )
        return [np.concatenate(block) for block in blocks]

    def states(self, question: Overlap, values: Array, sequence: str | None = None) -> Array:
        """Noisy states as real vectors, whose dot products are Tr(ρ·σ)."""
        noisy, program = _compiled(self, question.preparation, sequence)
        return _over_draws(noisy, partial(program.state_vectors, values))

    def _hilbert_schmidt(self, question: Overlap, request: Request) -> Array:
        sequence = request.sampling.sequence
        right = self.states(question, request.right, sequence)
        rows = chunks(len(request.left), 8 * right.shape[1])
        exact = [self.states(question, request.left[part], sequence) @ right.T for part in rows]
        return outcomes.estimate_fidelity(
            request.sampling.shots, request.rng, np.concatenate(exact), question.method
        )


def _over_draws(noisy: Noisy, find: Callable[[Array], Array]) -> Array:
    return reduce(np.add, map(find, noisy.draws)) / len(noisy.draws)


@lru_cache(64)
def _compiled(
    executor: Simulated, experiment: Experiment, sequence: str | None
) -> tuple[Noisy, Any]:
    require_noisy_width(experiment.circuit.num_qubits)
    if isinstance(executor.device, Textbook):
        noisy = with_textbook_noise(experiment, executor.device)
    else:
        assert executor.calibration is not None
        scheduled = schedule(experiment, executor.calibration, sequence)
        noisy = with_chip_noise(scheduled, executor.calibration, executor.device)
    engine: Any = NoisyProgram
    if executor.engine == "aer":
        from qenc_cli.execution.aer import AerProgram as engine
    return noisy, engine(
        noisy.circuit, noisy.measured, experiment.left, experiment.right, noisy.shared
    )
