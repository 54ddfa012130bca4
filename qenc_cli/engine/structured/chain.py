"""Exact states of a wide circuit: a line of dense factors and matrix product states."""

from collections import defaultdict
from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from qenc_cli.arrays import Array
from qenc_cli.engine.lowering import Primitive
from qenc_cli.engine.machine import CHUNK_BYTES, chunks, require_memory
from qenc_cli.engine.program import MAX_QUBITS
from qenc_cli.engine.structured.contraction import inner_products
from qenc_cli.engine.structured.gates import Gates
from qenc_cli.engine.structured.lines import Link, bonds, lines
from qenc_cli.engine.structured.sites import Factor, Linked, Wire, linked
from qenc_cli.errors import InputError

MAX_BOND = 256
_MOST_HELD_BYTES = 12 * CHUNK_BYTES


class Unstructured(InputError):
    """A wide circuit lacks the structure that would make it cheap."""


class Part(NamedTuple):
    """Connected qubits in the order of their line."""

    qubits: list[int]
    is_dense: bool


def arrange(qubits: Sequence[int], *circuits: Sequence[Primitive]) -> list[Part]:
    """Parts that suit the gates of all the circuits, each held in the cheaper of the two ways."""
    links = [linked(gates)[1] for gates in circuits]
    parts = []
    for line in lines(qubits, [link for its_links in links for link in its_links]):
        sizes = np.ones(2)
        if len(line) > 1:
            sizes = np.max([bonds(line, its_links) for its_links in links], axis=0)
        work = 2 * (sizes[1:] * sizes[:-1] * (sizes[1:] + sizes[:-1])).sum()
        is_too_wide = sizes.max() > MAX_BOND
        if is_too_wide and len(line) > MAX_QUBITS:
            raise Unstructured(
                f"A circuit must have at most {MAX_QUBITS} qubits that are densely entangled, but "
                f"this one has {len(line)}: as a chain, its bond dimension would be over "
                f"{MAX_BOND}. Use `entanglement: linear` or `pairwise` with few `reps`, or fewer "
                "features (`pca`)."
            )
        is_dense = len(line) <= MAX_QUBITS and (is_too_wide or 1 << len(line) <= work)
        parts.append(Part(sorted(line) if is_dense else line, bool(is_dense)))
    return parts


def _wires(line: list[int], gates: dict[int, list[Linked]], links: list[Link]) -> list[Wire]:
    place = {qubit: index for index, qubit in enumerate(line)}
    crossing: list[dict[int, int]] = [{} for _ in range(len(line) + 1)]
    for number, link in enumerate(links):
        if link.qubits[0] in place:
            places = [place[qubit] for qubit in link.qubits]
            for cut in range(min(places), max(places)):
                crossing[cut + 1][number] = link.size
    return [Wire(qubit, gates[qubit], *crossing[i : i + 2]) for i, qubit in enumerate(line)]


class Chain:
    """The state of some of a circuit's gates, as a tensor for each site and row.

    Args:
        circuit: Gives the angles.
        parts: From `arrange`. Chains with the same parts can be contracted with each other.
        gates: By default, all of the circuit's.
    """

    def __init__(
        self, circuit: Gates, parts: Sequence[Part], gates: Sequence[Primitive] | None = None
    ) -> None:
        self.circuit = circuit
        items, links = linked(circuit.gates if gates is None else gates)
        number = {qubit: index for index, part in enumerate(parts) for qubit in part.qubits}
        by_part = defaultdict(list)
        by_qubit = defaultdict(list)
        for item in items:
            by_part[number[item.gate.qubits[0]]].append(item.gate)
            for qubit in item.gate.qubits:
                by_qubit[qubit].append(item)
        self.sites: list[Wire | Factor] = []
        for index, part in enumerate(parts):
            if part.is_dense:
                self.sites.append(Factor(part.qubits, by_part[index]))
            else:
                self.sites += _wires(part.qubits, by_qubit, links)
        self.shapes = [site.shape for site in self.sites]
        self._ends = np.cumsum([prod(shape) for shape in self.shapes])
        # The numbers in one row's tensors, and about how many products it takes to make them.
        self.size = int(self._ends[-1])
        self.work = sum(site.work for site in self.sites)

    def tensors(self, angles: Array) -> list[Array]:
        return [site.tensor(angles) for site in self.sites]

    def states(self, values: ArrayLike) -> Array:
        """(rows, size): each row's tensors, flattened and side by side."""
        angles = self.circuit.angles(values)
        require_memory(16 * self.size * len(angles), f"The states of {len(angles):,} rows")
        out = np.empty((len(angles), self.size), complex)
        for site, view in zip(self.sites, self.unpacked(out), strict=True):
            for rows in chunks(len(angles), 16 * prod(site.shape), 1 << 19):
                view[rows] = site.tensor(angles[rows])
        return out

    def unpacked(self, states: Array) -> list[Array]:
        """Views of `states` as tensors."""
        pieces = zip(np.split(states, self._ends[:-1], axis=1), self.shapes, strict=True)
        return [piece.reshape(-1, *shape) for piece, shape in pieces]

    def gradients(self, values: Array, duals: Sequence[Array]) -> Array:
        """Each row's gradient of a loss, from its derivatives in the tensors' conjugates."""
        angles = self.circuit.angles(values)
        slopes = np.zeros(angles.shape)
        for site, dual in zip(self.sites, duals, strict=True):
            site.add_slopes(angles, dual, slopes)
        return self.circuit.pull_back(values, slopes)


def chains(*circuits: Gates) -> list[Chain]:
    """A chain for each circuit, all on the same line."""
    parts = arrange(range(circuits[0].qubits), *(circuit.gates for circuit in circuits))
    return [Chain(circuit, parts) for circuit in circuits]


def overlaps(
    left: Chain, rows: Array, right: Chain, columns: Array | None = None, squared: bool = True
) -> Array:
    """Fidelities, or else amplitudes, between two chains; without `columns`, a Gram matrix."""
    others = rows if columns is None else columns
    require_memory(16 * len(rows) * len(others), f"A {len(rows):,} × {len(others):,} kernel")
    blocks = list(chunks(len(others), 16 * right.size, _MOST_HELD_BYTES))
    if columns is None and len(blocks) == 1:
        held = left.states(rows)
        return inner_products(held, left.shapes, held, left.shapes, squared)
    out = np.empty((len(rows), len(others)), float if squared else complex)
    for block in blocks:
        held = right.states(others[block])
        if columns is None:
            out[block, block] = inner_products(held, right.shapes, held, right.shapes, squared)
        for part in chunks(block.start if columns is None else len(rows), 16 * left.size):
            states = left.states(rows[part])
            out[part, block] = inner_products(states, left.shapes, held, right.shapes, squared)
            if columns is None:
                out[block, part] = out[part, block].T.conj()
    return out
