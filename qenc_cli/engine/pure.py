"""A circuit's pure states in the form that suits it, and what is read from either form."""

import numpy as np
from qiskit.circuit import QuantumCircuit

from qenc_cli.arrays import Array
from qenc_cli.engine import measures
from qenc_cli.engine.machine import chunks
from qenc_cli.engine.program import MAX_QUBITS, NARROW_QUBITS, Program, compiled
from qenc_cli.engine.structured.chain import Chain, chains, overlaps
from qenc_cli.engine.structured.contraction import inner_products
from qenc_cli.engine.structured.expectations import amplitudes
from qenc_cli.engine.structured.gates import Gates

Simulator = Program | Chain


def simulator(circuit: QuantumCircuit) -> Simulator:
    """Dense states, unless the circuit is wide and its chain is the smaller."""
    if circuit.num_qubits > NARROW_QUBITS:
        chain = chains(Gates(circuit))[0]
        if circuit.num_qubits > MAX_QUBITS or chain.size < 1 << circuit.num_qubits:
            return chain
    return compiled(circuit)


def kernel(circuit: QuantumCircuit, rows: Array, columns: Array | None = None) -> Array:
    """Exact fidelities, (rows, columns); without `columns`, the Gram matrix of `rows`."""
    states = simulator(circuit)
    if isinstance(states, Chain):
        return overlaps(states, rows, states, columns)
    return measures.overlaps(states, rows, states, columns)


def paired_fidelities(states: Simulator, first: Array, second: Array) -> Array:
    """Between each row of `first` and the same row of `second`."""
    parts = []
    for rows in chunks(len(first), 32 * states.size):
        sides = [states.states(values[rows]) for values in (first, second)]
        if isinstance(states, Chain):
            parts.append(abs(amplitudes(*map(states.unpacked, sides))) ** 2)
        else:
            parts.append(abs(np.vecdot(*sides)) ** 2)
    return np.concatenate(parts)


def marks(states: Simulator, values: Array, rng: np.random.Generator, count: int) -> Array:
    """(rows, count) numbers that equal states share, and unequal ones almost never do.

    They are overlaps with random states. A chain's span many decades, and so are logarithms.
    """
    if isinstance(states, Program):
        probes = rng.normal(size=(states.size, 2 * count)).view(complex)
        return np.concatenate([abs(dense @ probes) for _, dense in states.chunked(values)])
    shapes = [(1, physical, 1) for _, physical, _ in states.shapes]
    probes = rng.normal(size=(count, 2 * sum(shape[1] for shape in shapes))).view(complex)
    parts = [
        inner_products(states.states(values[rows]), states.shapes, probes, shapes, squared=False)
        for rows in chunks(len(values), 16 * states.size)
    ]
    return np.log(abs(np.concatenate(parts)))
