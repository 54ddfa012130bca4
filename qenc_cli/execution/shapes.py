"""The graph of a circuit's two-qubit gates, which decides where on a chip it goes."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations, pairwise

from qiskit.circuit import CircuitInstruction, QuantumCircuit

from qenc_cli.execution.questions import Experiment


@dataclass(frozen=True)
class Shape:
    """So many qubits, and the pairs of them that share a gate."""

    width: int
    pairs: tuple[tuple[int, int], ...]

    @classmethod
    def chain(cls, width: int) -> "Shape":
        return cls(width, tuple(pairwise(range(width))))

    @cached_property
    def line(self) -> list[int] | None:
        """The qubits in an order in which every pair is side by side, if there is one."""
        neighbours = defaultdict(set)
        for a, b in self.pairs:
            neighbours[a].add(b)
            neighbours[b].add(a)
        if any(len(others) > 2 for others in neighbours.values()):
            return None
        order: list[int] = []
        for start in range(self.width):
            following = {start} if len(neighbours[start]) < 2 else set()
            while following := following.difference(order):
                order.append(following.pop())
                following = neighbours[order[-1]]
        # A ring has no end to start from.
        return order if len(order) == self.width else None


def is_two_qubit_gate(item: CircuitInstruction) -> bool:
    """A filter for a circuit's `size` and `depth`."""
    return len(item.qubits) == 2 and item.name != "barrier"


@lru_cache(1024)
def elementary(experiment: Experiment) -> tuple[QuantumCircuit, list[int]]:
    """Its circuit with the user's own gates spelled out, and the wire that each qubit ends on.

    A SWAP that the circuit itself asks for only renames two wires.
    """
    circuit = QuantumCircuit(experiment.circuit.num_qubits)
    wires = list(range(circuit.num_qubits))

    def add(source: QuantumCircuit, qubits: list[int]) -> None:
        for item in source.data:
            on = [qubits[source.find_bit(qubit).index] for qubit in item.qubits]
            is_plain = item.is_standard_gate() or item.name in ("unitary", "delay")
            if not on:
                # A global phase.
                continue
            if item.name == "swap" and is_plain:
                wires[on[0]], wires[on[1]] = wires[on[1]], wires[on[0]]
            elif is_plain or item.operation.definition is None:
                circuit.append(item.operation, [wires[qubit] for qubit in on], copy=False)
            else:
                add(item.operation.definition, on)

    add(experiment.circuit, list(wires))
    return circuit, wires


@lru_cache(1024)
def shape_of(experiment: Experiment) -> Shape:
    """The graph of an experiment's circuit."""
    circuit = elementary(experiment)[0]
    gates = (item for item in circuit.data if item.name != "barrier" and len(item.qubits) > 1)
    pairs = {
        pair
        for item in gates
        for pair in combinations(sorted(circuit.find_bit(q).index for q in item.qubits), 2)
    }
    return Shape(circuit.num_qubits, tuple(sorted(pairs)))
