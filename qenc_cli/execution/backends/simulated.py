"""Answers from a simulated device."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial, reduce
from typing import Any, NamedTuple

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.config.scenarios import Chip, Device, Textbook
from qenc_cli.engine.machine import chunks
from qenc_cli.engine.noisy import (
    MAX_NOISY_QUBITS,
    NARROW_NOISY_QUBITS,
    NoisyProgram,
    require_noisy_width,
)
from qenc_cli.engine.structured import trajectories
from qenc_cli.engine.structured.chain import Unstructured
from qenc_cli.engine.structured.noisy_base import Means
from qenc_cli.execution import outcomes
from qenc_cli.execution.backends.base import Answer, Backend
from qenc_cli.execution.calibration import Calibration, likeness
from qenc_cli.execution.devices import Devices
from qenc_cli.execution.layout import Region, best_qubits, good_regions
from qenc_cli.execution.noise import Noisy, textbook_mixture, with_chip_noise, with_textbook_noise
from qenc_cli.execution.observables import table
from qenc_cli.execution.questions import Experiment, Question, Request
from qenc_cli.execution.scheduling import schedule, schedule_on
from qenc_cli.execution.shapes import shape_of
from qenc_cli.execution.solvers import MULTIPLY_ADD, TYPICAL_ROWS
from qenc_cli.execution.wide_noise import WideExperiment, require_local

# In seconds, on one usual core (`engine.pace`).
_GATE_A_PAULI = 0.5e-9
# Aer simulates each pair on its own, and each this many times slower.
_AER = 100


class Variant(NamedTuple):
    """What makes another noisy circuit of one experiment. `twirled_for` is a seed."""

    sequence: str | None = None
    layout: int = 0
    twirled_for: int | None = None


@dataclass(frozen=True)
class SimulatedDevice(Backend):
    """`chip` is None for a textbook channel. With a `region`, all circuits run on its qubits."""

    device: Device
    chip: Calibration | None
    engine: str = "auto"
    # Pulses split static ZZ into more layers, which changes what a wide circuit costs.
    expected_sequence: str | None = field(default=None, compare=False)
    region: Region | None = None

    def expecting(self, sequence: str) -> Backend:
        return replace(self, expected_sequence=sequence)

    @property
    def calibration(self) -> Calibration | None:
        return self.chip

    def experiments(self, question: Question) -> list[Experiment]:
        return [question.preparation] if question.is_of_mixed_states else question.experiments

    def layout(self, question: Question, seed: int) -> int:
        if not (self.chip and isinstance(self.device, Chip) and self.device.layouts > 1):
            return 0
        shape = shape_of(self.experiments(question)[0])
        return seed % len(good_regions(self.chip, shape, self.device.layouts))

    def _width(self, question: Question) -> int:
        return question.state_width if question.is_of_mixed_states else question.width

    def require_fits(self, question: Question) -> None:
        width = self._width(question)
        if self.engine == "aer":
            require_noisy_width(width)
        if self.chip:
            best_qubits(self.chip, width)
        if width > (MAX_NOISY_QUBITS if question.is_of_mixed_states else trajectories.MAX_QUBITS):
            self._wide(question, self.experiments(question)[0], Variant(self.expected_sequence))

    def _wide(
        self, question: Question, experiment: Experiment, variant: Variant
    ) -> WideExperiment | None:
        """None where density matrices are the cheaper."""
        width = self._width(question)
        if width <= NARROW_NOISY_QUBITS or self.engine == "aer":
            return None
        if width > trajectories.MAX_QUBITS:
            require_local(question, width)
        if width > MAX_NOISY_QUBITS:
            return _structured(self, experiment, variant)
        try:
            wide = _structured(self, experiment, variant)
        except Unstructured:
            return None
        size = (TYPICAL_ROWS, TYPICAL_ROWS if experiment.right else 1)
        return wide if wide.seconds(*size) < self._dense_seconds(question, *size) else None

    def seconds(self, question: Question, rows: int, columns: int) -> float:
        experiments = self.experiments(question)
        if wide := self._wide(question, experiments[0], Variant(self.expected_sequence)):
            return len(experiments) * wide.seconds(rows, -(-columns // len(experiments)))
        return self._dense_seconds(question, rows, columns)

    def _dense_seconds(self, question: Question, rows: int, columns: int) -> float:
        whole = 4 ** self._width(question)
        paulis = rows * 4**question.data.num_qubits + columns * whole
        if self.engine == "aer":
            paulis = _AER * rows * columns * whole
        if isinstance(self.device, Chip) and self.device.detuning_khz not in (0, "typical"):
            paulis *= self.device.draws
        transpiled = 3 * len(question.data.data) + 8 * question.width
        pairs = rows * columns * 4 * 2**question.state_width * MULTIPLY_ADD
        return pairs + paulis * transpiled * _GATE_A_PAULI

    def _drawn_for(self, request: Request) -> int:
        """The seed of the request's detunings, or 0 where all seeds have the same."""
        is_drawn = isinstance(self.device, Chip) and self.device.detuning_khz == "typical"
        return request.seed if is_drawn else 0

    def _variant(self, request: Request) -> Variant:
        twirled_for = self._drawn_for(request) if request.is_twirled else None
        is_alone = request.copy.count == 1
        layout = self.layout(request.question, request.seed) if is_alone else request.copy.index
        return Variant(request.sequence, layout, twirled_for)

    def execute(self, requests: Sequence[Request]) -> list[Answer]:
        assert self.chip or isinstance(self.device, Textbook)
        # Requests about the same rows, as of several seeds, share the simulation of those rows.
        alike: dict[object, list[int]] = defaultdict(list)
        for index, request in enumerate(requests):
            key = (request.question, request.correction, request.left.tobytes())
            alike[key, self._variant(request), self._drawn_for(request)].append(index)
        answers: dict[int, Answer] = {}
        for indexes in alike.values():
            answers.update(zip(indexes, self._answer([requests[i] for i in indexes]), strict=True))
        return [answers[index] for index in range(len(requests))]

    def _answer(self, requests: list[Request]) -> list[Answer]:
        question = requests[0].question
        parts: list[list[Means]] = []
        simulators: set[str] = set()
        for experiment in self.experiments(question):
            wide = self._wide(question, experiment, self._variant(requests[0]))
            simulators |= wide.simulators if wide else {"dense"}
            if question.is_of_mixed_states:
                parts.append([self._hilbert_schmidt(request, wide) for request in requests])
            elif wide:
                parts.append(wide.measure(requests, *_distinct_columns(requests)))
            else:
                parts.append(list(map(Means, self._measure(experiment, requests))))
        answers = []
        for request, its_parts in zip(requests, zip(*parts, strict=True), strict=True):
            values = np.concatenate([part.values for part in its_parts], axis=2)
            provenance = {
                "simulator": " ".join(sorted(simulators)),
                "simulation_error": max(part.error for part in its_parts),
            }
            is_narrow = self._width(question) <= NARROW_NOISY_QUBITS
            answers.append(
                Answer(outcomes.mirrored(request, values), {} if is_narrow else provenance)
            )
        return answers

    def _measure(self, experiment: Experiment, requests: list[Request]) -> list[Array]:
        left = requests[0].left
        noisy, program = _compiled(self, experiment, self._variant(requests[0]))
        draws = noisy.draws(requests[0].seed)
        observables = table(experiment.observables, len(experiment.measured))
        if correct := requests[0].correction:
            observables = correct(observables, noisy.confusions)
        group, values = outcomes.grouped(observables)
        # The last group has whatever probability is left.
        effects = (group == np.arange(max(1, values.shape[1] - 1))[:, None]).astype(float)
        right, columns = _distinct_columns(requests)
        blocks: list[list[Array]] = [[] for _ in requests]
        for rows in chunks(len(left), 8 * len(right) * len(effects), 1 << 28):
            known = _over_draws(draws, partial(program.expectations, left[rows], right, effects))
            whole = np.concatenate([known, 1 - known.sum(2, keepdims=True)], 2)[
                ..., : len(values.T)
            ]
            for request, part, block in zip(requests, columns, blocks, strict=True):
                block.append(outcomes.estimate(request.shots, request.rng, whole[:, part], values))
        return [np.concatenate(block) for block in blocks]

    def states(self, question: Question, values: Array) -> Array:
        """Noisy states as real vectors, whose dot products are Tr(ρ·σ)."""
        return self._states(Request(question, values), values)

    def _states(self, request: Request, values: Array) -> Array:
        noisy, program = _compiled(self, request.question.preparation, self._variant(request))
        return _over_draws(noisy.draws(request.seed), partial(program.state_vectors, values))

    def _hilbert_schmidt(self, request: Request, wide: WideExperiment | None) -> Means:
        if wide:
            exact, error = wide.state_products(request.left, request.right, request.seed)
        else:
            states = partial(self._states, request)
            right = states(request.right)
            rows = chunks(len(request.left), 8 * right.shape[1])
            exact = np.concatenate([states(request.left[part]) @ right.T for part in rows])
            error = 0.0
        return Means(outcomes.estimate_fidelity(request.shots, request.rng, exact, "swap"), error)


def build(device: Device, devices: Devices) -> Backend:
    return SimulatedDevice(device, devices.calibration(device), devices.engine)


def _distinct_columns(requests: Sequence[Request]) -> tuple[Array, list[slice]]:
    """All right rows, and each request's. A sweep of shots asks about the same pairs again."""
    distinct = {request.right.tobytes(): request.right for request in requests}
    starts = dict(zip(distinct, np.cumsum([0, *map(len, distinct.values())]), strict=False))
    spans = [(starts[request.right.tobytes()], len(request.right)) for request in requests]
    return np.concatenate(list(distinct.values())), [slice(a, a + count) for a, count in spans]


def _over_draws(draws: Array, find: Callable[[Array], Array]) -> Array:
    return reduce(np.add, map(find, draws)) / len(draws)


def _noisy(backend: SimulatedDevice, experiment: Experiment, variant: Variant) -> Noisy:
    if isinstance(backend.device, Textbook):
        return with_textbook_noise(experiment, backend.device, variant.twirled_for is not None)
    assert backend.calibration is not None
    if backend.region:
        scheduled = schedule_on(experiment, backend.calibration, variant.sequence, backend.region)
    else:
        scheduled = schedule(experiment, backend.calibration, variant.sequence, variant.layout)
    return with_chip_noise(scheduled, backend.calibration, backend.device, variant.twirled_for)


@lru_cache(64)
def _structured(
    backend: SimulatedDevice, experiment: Experiment, variant: Variant
) -> WideExperiment:
    if isinstance(backend.device, Textbook):
        is_twirled = variant.twirled_for is not None
        return WideExperiment(experiment, textbook_mixture(experiment, backend.device, is_twirled))
    if backend.chip is None:
        # A dry run has no live calibration yet, and wants only the cost.
        backend = replace(backend, chip=likeness(backend.device.name))
    return WideExperiment(experiment, [(1.0, _noisy(backend, experiment, variant))])


@lru_cache(256)
def _compiled(
    backend: SimulatedDevice, experiment: Experiment, variant: Variant
) -> tuple[Noisy, Any]:
    require_noisy_width(experiment.circuit.num_qubits)
    noisy = _noisy(backend, experiment, variant)
    engine: Any = NoisyProgram
    if backend.engine == "aer":
        from qenc_cli.execution.aer import AerProgram as engine
    return noisy, engine(
        noisy.circuit, noisy.measured, experiment.left, experiment.right, noisy.shared
    )
