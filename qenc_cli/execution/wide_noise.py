"""A noisy experiment that is too wide for density matrices, on the simulator that suits it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.engine.lowering import Lowered
from qenc_cli.engine.noisy import MAX_NOISY_QUBITS, joined
from qenc_cli.engine.structured import trajectories
from qenc_cli.engine.structured.chain import Unstructured, arrange
from qenc_cli.engine.structured.gates import Gates
from qenc_cli.engine.structured.noisy_base import Means, NoisyCircuit, WideSimulator
from qenc_cli.engine.structured.pauli_chain import PauliChain
from qenc_cli.engine.structured.sweep import Sweep
from qenc_cli.execution.noise import Noisy
from qenc_cli.execution.observables import AllZero
from qenc_cli.execution.questions import Experiment, Question, Request
from qenc_cli.execution.solvers import TYPICAL_ROWS

_LEAST_TRAJECTORIES = 8


def _refusal(qubits: int, is_measured: bool) -> Unstructured:
    most = trajectories.MAX_QUBITS if is_measured else MAX_NOISY_QUBITS
    return Unstructured(
        f"A noisy circuit must have at most {most} qubits unless it is shallow and local, but this "
        f"one has {qubits} and is too entangled. Encode the rows on fewer qubits, or with fewer "
        "two-qubit gates: `entanglement: pairwise` with `reps: 1` goes furthest."
    )


@lru_cache(64)
def require_local(question: Question, qubits: int) -> None:
    """Refuses a hopeless encoding before it is transpiled, which would take long."""
    with suppress(Unstructured):
        parts = arrange(range(question.data.num_qubits), Gates(question.data).gates)
        if all(len(part.qubits) <= MAX_NOISY_QUBITS for part in parts if part.is_dense):
            return
    raise _refusal(qubits, not question.is_of_mixed_states)


def _simulator(experiment: Experiment, noisy: Noisy) -> WideSimulator:
    """The cheapest. Trajectories are the last resort, since only they have a sampling error."""
    qubits = noisy.circuit.num_qubits
    lowered = Lowered(noisy.circuit, [*experiment.left, *experiment.right, *noisy.shared])
    sides = (len(experiment.left), len(experiment.right))
    circuit = NoisyCircuit(lowered, qubits, noisy.measured, *sides)
    kinds: list[Callable[[NoisyCircuit], WideSimulator]] = [Sweep] if noisy.measured else []
    if isinstance(experiment.observables, AllZero) and len(noisy.measured) in (0, qubits):
        kinds.append(PauliChain)
    candidates = []
    for kind in kinds:
        with suppress(Unstructured):
            candidates.append(kind(circuit))
    if candidates:
        columns = TYPICAL_ROWS if experiment.right else 1
        return min(candidates, key=lambda candidate: candidate.seconds(TYPICAL_ROWS, columns))
    if not (noisy.measured and MAX_NOISY_QUBITS < qubits <= trajectories.MAX_QUBITS):
        raise _refusal(qubits, bool(noisy.measured))
    count = max(_LEAST_TRAJECTORIES, trajectories.TRAJECTORIES // len(noisy.draws(0)))
    return trajectories.Trajectories(circuit, count)


class WideExperiment:
    """`mixture` has the noisy circuits whose outcomes are averaged, each with its probability."""

    def __init__(self, experiment: Experiment, mixture: Sequence[tuple[float, Noisy]]) -> None:
        self._experiment = experiment
        self._confusions = mixture[0][1].confusions
        self._parts = [(p, noisy.draws, _simulator(experiment, noisy)) for p, noisy in mixture]
        self.simulators = {simulator.name for _, _, simulator in self._parts}

    def seconds(self, rows: int, columns: int) -> float:
        parts = ((len(draws(0)), simulator) for _, draws, simulator in self._parts)
        if self._experiment.measured:
            return sum(count * simulator.seconds(rows, columns) for count, simulator in parts)
        return sum(simulator.seconds(count * rows, count * columns) for count, simulator in parts)

    def _means(self, left: Array, right: Array, factors: Array, seed: int) -> Means:
        return _average(
            (probability / len(drawn), simulator.means(left, right, factors, shared))
            for probability, draws, simulator in self._parts
            for drawn in [draws(seed)]
            for shared in drawn
        )

    def measure(
        self, requests: Sequence[Request], right: Array, columns: Sequence[slice]
    ) -> list[Means]:
        """The requests share their left rows, correction and draws, and each has its `columns`."""
        left = requests[0].left
        seed = requests[0].seed
        observables = self._experiment.observables
        products = observables.products(len(self._experiment.measured))
        if correction := requests[0].correction:
            products = products.corrected(correction, self._confusions)
        means, error = self._means(left, right, products.factors, seed)
        if correction and any(request.shots for request in requests):
            squares = self._means(left, right, abs(products.factors) ** 2, seed).values
            deviations = np.sqrt((squares - abs(means) ** 2).clip(0))
        answers = []
        for request, part in zip(requests, columns, strict=True):
            if request.shots is None:
                values = products.combined(means[:, part])
            elif correction:
                # Corrected outcomes take too many values to draw, but their variance is known.
                assert request.rng is not None
                noise = request.rng.normal(0, deviations[:, part] / np.sqrt(request.shots))
                values = products.combined(means[:, part] + noise)
            else:
                values = observables.sampled(products, means[:, part], request.shots, request.rng)
            answers.append(Means(values, error))
        return answers

    def state_products(self, left: Array, right: Array, seed: int) -> Means:
        """Tr(ρ·σ) of the states that are averaged over the draws."""
        (_, draws_of, simulator), *others = self._parts
        draws = draws_of(seed)
        assert isinstance(simulator, PauliChain) and len(others) <= 1
        sides = [joined(side, draws, np.empty(0)) for side in (left, right)]
        values, error = simulator.state_products(*sides)
        values = values.reshape(len(left), len(draws), len(right), -1).mean(axis=(1, 3))
        # The only other part that an encoding alone can have is the wholly mixed state.
        both_kept = self._parts[0][0] ** 2
        mixed = 0.5**self._experiment.circuit.num_qubits
        return Means(both_kept * values + (1 - both_kept) * mixed, error)


def _average(parts: Iterator[tuple[float, Means]]) -> Means:
    total = Means(np.zeros(1))
    for weight, part in parts:
        total = Means(total.values + weight * part.values, total.error + weight * part.error)
    return total
