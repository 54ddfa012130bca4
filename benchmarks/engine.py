"""The ideal engine against its fastest peers. Every contestant's answer is checked."""

from functools import partial
from itertools import combinations, pairwise
from statistics import geometric_mean

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import zz_feature_map

from benchmarks import peers
from benchmarks.timing import best, header, race, row
from qenc_cli import statevectors
from qenc_cli.encodings.amplitude_tree import tree
from qenc_cli.engine.measures import fidelities, probabilities
from qenc_cli.engine.program import Program

RNG = np.random.default_rng(0)
SIZES = (4, 8, 12)


def in_qiskit(gates, qubits, name):
    turns = iter(ParameterVector(name, sum(gate[0] == "r" for gate, _ in gates)))
    circuit = QuantumCircuit(qubits)
    for gate, wires in gates:
        getattr(circuit, gate)(*([next(turns)] if gate[0] == "r" else []), *wires)
    return circuit


def contestants(circuit, x, gates, angles):
    qubits = circuit.num_qubits
    simulators = {"qulacs": peers.qulacs_states(gates, qubits)}
    # Past this, XLA compiles for minutes and still runs far behind qulacs.
    if qubits <= 12 and len(gates) < 200:
        simulators["PennyLane"] = peers.pennylane_states(gates, qubits)
    # On fewer qubits, building its circuits takes longer than the others need in all.
    if qubits >= 20:
        simulators |= {f"qsim, fusing {n},": peers.qsim_states(gates, qubits, n) for n in (2, 3)}
    ours = statevectors(circuit, x)
    for simulate in simulators.values():
        assert np.allclose(abs(np.vecdot(simulate(angles(x)), ours)), 1, atol=1e-4)
    others = {name: lambda run=run: run(angles(x)) for name, run in simulators.items()}
    return lambda: statevectors(circuit, x), others


def zz(qubits, rows, full=False):
    pairs = list(combinations(range(qubits), 2) if full else pairwise(range(qubits)))
    circuit = zz_feature_map(qubits, entanglement="full" if full else "linear")
    gates, x = peers.zz_gates(qubits, pairs), RNG.random((rows, qubits))
    return contestants(circuit, x, gates, lambda x: peers.zz_angles(x, pairs))


def as_given(circuit, rows):
    gates = [(i.name, tuple(circuit.find_bit(q).index for q in i.qubits)) for i in circuit.data]
    order = [list(circuit.parameters).index(i.params[0]) for i in circuit.data if i.params]
    x = RNG.random((rows, circuit.num_parameters))
    return contestants(circuit, x, gates, lambda x: x[:, order])


def states(name, ours, others, target):
    return race(name, best(ours), {peer: best(run) for peer, run in others.items()}, target)


def kernel(qubits, ours, others):
    """The peer's two steps are timed apart, as their thread pools get in each other's way."""
    preparing = {peer: best(run) for peer, run in others.items()}
    fastest = min(preparing, key=preparing.get)
    theirs = others[fastest]()
    room = np.empty((3, len(theirs), len(theirs)))
    ways = [partial(peers.blas_kernel, theirs, turned, room) for turned in (False, True)]
    assert all(np.allclose(fidelities(ours()), way()) for way in ways)
    times = {f"{fastest} + BLAS": preparing[fastest] + min(map(best, ways))}
    race(f"Their kernel, {qubits} qubits", best(lambda: fidelities(ours())), times, "2.5×")


def gradient(qubits):
    pairs, layers = list(pairwise(range(qubits))), peers.layer_gates(qubits, 4)
    circuit = zz_feature_map(qubits, entanglement="linear")
    ansatz = in_qiskit(layers, qubits, "w")
    program = Program(
        circuit.compose(ansatz), [*circuit.parameters, *ansatz.parameters], 4 * qubits
    )
    x, labels = RNG.random((256, qubits)), RNG.choice([-1.0, 1.0], 256)
    weights, signs = RNG.random(4 * qubits), 1.0 - 2 * (np.arange(1 << qubits) & 1)

    def ours():
        values = np.hstack([x, np.broadcast_to(weights, (len(x), len(weights)))])
        final = program.states(values)
        errors = probabilities(final) @ signs - labels
        slopes = program.gradients(values, final, final * signs)
        return np.mean(errors**2), 2 * errors @ slopes / len(x)

    gates, times = peers.zz_gates(qubits, pairs) + layers, {}
    for name, build in (("PennyLane", peers.pennylane_gradient), ("qulacs", peers.qulacs_gradient)):
        run = build(gates, qubits)
        assert np.allclose(run(weights, peers.zz_angles(x, pairs), labels)[1], ours()[1])
        times[name] = best(lambda run=run: run(weights, peers.zz_angles(x, pairs), labels))
    return race(f"Loss and gradient, 256 rows, {qubits} qubits", best(ours), times, "5×")


def main():
    header("Work", "qenc", "Fastest peer", "Ratio", "Target")
    maps = {qubits: zz(qubits, 1000) for qubits in SIZES}
    ratios = [states(f"States, 1,000 rows, {n} qubits", *maps[n], "5×") for n in SIZES]
    row("… geometric mean", "", "", f"{geometric_mean(ratios):.1f}×", "10×")
    for qubits in SIZES:
        kernel(qubits, *maps[qubits])
    ratios = [gradient(qubits) for qubits in SIZES]
    row("… geometric mean", "", "", f"{geometric_mean(ratios):.1f}×", "10×")
    shapes = {
        "Amplitude tree, 1,000 rows, 4 qubits": lambda: as_given(tree(4), 1000),
        "Amplitude tree, 1,000 rows, 8 qubits": lambda: as_given(tree(8), 1000),
        "Full ZZ map, 1,000 rows, 10 qubits": lambda: zz(10, 1000, full=True),
        "ZZ map, 1 row, 4 qubits": lambda: zz(4, 1),
        "ZZ map, 1 row, 12 qubits": lambda: zz(12, 1),
        "ZZ map, 50,000 rows, 6 qubits": lambda: zz(6, 50_000),
        "ZZ map, 64 rows, 16 qubits": lambda: zz(16, 64),
        "ZZ map, 8 rows, 20 qubits": lambda: zz(20, 8),
        "ZZ map, 1 row, 20 qubits": lambda: zz(20, 1),
        "ZZ map, 1 row, 24 qubits": lambda: zz(24, 1),
        "Full ZZ map, 1 row, 22 qubits": lambda: zz(22, 1, full=True),
        "RY layers, 1 row, 20 qubits": lambda: as_given(
            in_qiskit(peers.layer_gates(20, 4), 20, "w"), 1
        ),
    }
    for name, shape in shapes.items():
        states(name, *shape(), "1×")
