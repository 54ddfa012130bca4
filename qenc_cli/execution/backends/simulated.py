"""Answers from a simulated device."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial, reduce
from typing import Any

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.config.scenarios import Chip, Device, Textbook
from qenc_cli.engine.machine import chunks
from qenc_cli.engine.noisy import NoisyProgram, require_noisy_width
from qenc_cli.execution import outcomes
from qenc_cli.execution.backends.base import Answer, Backend
from qenc_cli.execution.backends.ideal import MULTIPLY_ADD
from qenc_cli.execution.calibration import Calibration
from qenc_cli.execution.devices import Devices
from qenc_cli.execution.layout import best_qubits
from qenc_cli.execution.noise import Noisy, with_chip_noise, with_textbook_noise
from qenc_cli.execution.observables import table
from qenc_cli.execution.questions import Experiment, Question, Request
from qenc_cli.execution.scheduling import schedule

# In seconds, on one core of an ordinary server.
_GATE_A_PAULI = 0.5e-9
# Aer simulates each pair on its own, and each this many times slower.
_AER = 100


@dataclass(frozen=True)
class SimulatedDevice(Backend):
    """`chip` is None for a textbook channel."""

    device: Device
    chip: Calibration | None
    engine: str = "auto"

    @property
    def calibration(self) -> Calibration | None:
        return self.chip

    def experiments(self, question: Question) -> list[Experiment]:
        return [question.preparation] if question.is_of_mixed_states else question.experiments

    def _width(self, question: Question) -> int:
        return question.state_width if question.is_of_mixed_states else question.width

    def require_fits(self, question: Question) -> None:
        require_noisy_width(self._width(question))
        if self.chip:
            best_qubits(self.chip, self._width(question))

    def seconds(self, question: Question, rows: int, columns: int) -> float:
        whole = 4 ** self._width(question)
        paulis = rows * 4**question.data.num_qubits + columns * whole
        if self.engine == "aer":
            paulis = _AER * rows * columns * whole
        if isinstance(self.device, Chip) and self.device.detuning_khz:
            paulis *= self.device.draws
        transpiled = 3 * len(question.data.data) + 8 * question.width
        pairs = rows * columns * 4 * 2**question.state_width * MULTIPLY_ADD
        return pairs + paulis * transpiled * _GATE_A_PAULI

    def execute(self, requests: Sequence[Request]) -> list[Answer]:
        # Requests about the same rows, as of several seeds, share the simulation of those rows.
        alike: dict[object, list[int]] = defaultdict(list)
        for index, request in enumerate(requests):
            key = (request.question, request.sequence, request.correction, request.left.tobytes())
            alike[key, request.copy.index].append(index)
        values: dict[int, Array] = {}
        for indexes in alike.values():
            values.update(zip(indexes, self._answer([requests[i] for i in indexes]), strict=True))
        return [Answer(outcomes.mirrored(r, values[i])) for i, r in enumerate(requests)]

    def _answer(self, requests: list[Request]) -> list[Array]:
        question = requests[0].question
        if question.is_of_mixed_states:
            return [self._hilbert_schmidt(request) for request in requests]
        parts = [self._measure(experiment, requests) for experiment in question.experiments]
        return [np.concatenate(answers, axis=2) for answers in zip(*parts, strict=True)]

    def _measure(self, experiment: Experiment, requests: list[Request]) -> list[Array]:
        left = requests[0].left
        noisy, program = _compiled(self, experiment, requests[0].sequence, requests[0].copy.index)
        observables = table(experiment.observables, len(experiment.measured))
        if correct := requests[0].correction:
            observables = correct(observables, noisy.confusions)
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
                        request.shots,
                        request.rng,
                        whole[:, start : start + len(request.right)],
                        values,
                    )
                )
        return [np.concatenate(block) for block in blocks]

    def states(
        self, question: Question, values: Array, sequence: str | None = None, copy: int = 0
    ) -> Array:
        """Noisy states as real vectors, whose dot products are Tr(ρ·σ)."""
        noisy, program = _compiled(self, question.preparation, sequence, copy)
        return _over_draws(noisy, partial(program.state_vectors, values))

    def _hilbert_schmidt(self, request: Request) -> Array:
        question = request.question
        states = partial(self.states, question, sequence=request.sequence, copy=request.copy.index)
        right = states(request.right)
        rows = chunks(len(request.left), 8 * right.shape[1])
        exact = [states(request.left[part]) @ right.T for part in rows]
        return outcomes.estimate_fidelity(request.shots, request.rng, np.concatenate(exact), "swap")


def build(device: Device, devices: Devices) -> Backend:
    return SimulatedDevice(device, devices.calibration(device), devices.engine)


def _over_draws(noisy: Noisy, find: Callable[[Array], Array]) -> Array:
    return reduce(np.add, map(find, noisy.draws)) / len(noisy.draws)


@lru_cache(256)
def _compiled(
    backend: SimulatedDevice, experiment: Experiment, sequence: str | None, copy: int
) -> tuple[Noisy, Any]:
    require_noisy_width(experiment.circuit.num_qubits)
    if isinstance(backend.device, Textbook):
        noisy = with_textbook_noise(experiment, backend.device)
    else:
        assert backend.calibration is not None
        scheduled = schedule(experiment, backend.calibration, sequence, copy)
        noisy = with_chip_noise(scheduled, backend.calibration, backend.device)
    engine: Any = NoisyProgram
    if backend.engine == "aer":
        from qenc_cli.execution.aer import AerProgram as engine
    return noisy, engine(
        noisy.circuit, noisy.measured, experiment.left, experiment.right, noisy.shared
    )
