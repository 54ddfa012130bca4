"""What is read from chains row by row: amplitudes, products of observables and Bloch vectors."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from qenc_cli.arrays import Array
from qenc_cli.engine.machine import chunks
from qenc_cli.engine.measures import bloch_vectors
from qenc_cli.engine.structured.chain import Chain, Unstructured, arrange, chains
from qenc_cli.engine.structured.contraction import multiplications
from qenc_cli.engine.structured.gates import Gates, light_cone
from qenc_cli.engine.structured.sites import Factor

Tensors = Sequence[Array]
# Up to this many qubits, a dense light cone for each qubit beats one chain for all.
_SMALL_CONE = 9


def _absorbed(environment: Array, ket: Array) -> Array:
    """(rows, bra's left bond × physical, ket's right bond)."""
    product = environment @ ket.reshape(len(ket), ket.shape[1], -1)
    return product.reshape(len(product), -1, ket.shape[3])


def _environments(bras: Tensors, kets: Tensors) -> list[Array]:
    """The contraction of all sites before each cut: (rows, bra's bond, ket's bond)."""
    environments = [np.ones((1, 1, 1), complex)]
    for bra, ket in zip(bras, kets, strict=True):
        adjoint = bra.reshape(len(bra), -1, bra.shape[3]).conj().swapaxes(1, 2)
        environments.append(adjoint @ _absorbed(environments[-1], ket))
    return environments


def amplitudes(bras: Tensors, kets: Tensors) -> Array:
    """⟨bra|ket⟩ of each row. A side with a single row stands for all."""
    return _environments(bras, kets)[-1][:, 0, 0]


def duals(bras: Tensors, kets: Tensors) -> Iterator[Array]:
    """The derivative of ⟨bra|ket⟩ in the conjugate of each of the bra's tensors."""
    mirrored = ([tensor.swapaxes(1, 3) for tensor in side[::-1]] for side in (bras, kets))
    rights = _environments(*mirrored)[-2::-1]
    for bra, ket, left, right in zip(bras, kets, _environments(bras, kets), rights, strict=False):
        yield (_absorbed(left, ket) @ right.swapaxes(1, 2)).reshape(-1, *bra.shape[1:])


def weighted(chain: Chain, tensors: Tensors, factors: Array) -> list[Array]:
    """The tensors after `factors`, (qubits, 2): a diagonal for each of the lowest qubits."""
    result = []
    for site, tensor in zip(chain.sites, tensors, strict=True):
        diagonals = [factors[q] if q < len(factors) else np.ones(2) for q in site.qubits[::-1]]
        result.append(tensor * reduce(np.kron, diagonals)[:, None])
    return result


def measured_chain(circuit: Gates, measured: int) -> Chain:
    """Of only those gates that can change the outcomes of the lowest `measured` qubits."""
    gates, qubits = light_cone(circuit.gates, range(measured), is_diagonal=True)
    return Chain(circuit, arrange(qubits, gates), gates)


class Marginals:
    """Each qubit's Bloch vector, from its light cone or from the whole chain."""

    def __init__(self, circuit: Gates) -> None:
        self._circuit = circuit
        self._chains = self._plan()
        self.size = max(chain.size for chain, _ in self._chains)
        self.work = sum(
            chain.work + multiplications(chain.shapes, chain.shapes) / 4
            for chain, _ in self._chains
        )

    def _plan(self) -> list[tuple[Chain, set[int]]]:
        circuit = self._circuit
        cones = []
        is_whole_tried = False
        for qubit in range(circuit.qubits):
            gates, qubits = light_cone(circuit.gates, [qubit], is_diagonal=False)
            if len(qubits) > _SMALL_CONE and not is_whole_tried:
                is_whole_tried = True
                with suppress(Unstructured):
                    whole = chains(circuit)[0]
                    if len(whole.sites) > 1:
                        return [(whole, set(range(circuit.qubits)))]
            cones.append((Chain(circuit, arrange(qubits, gates), gates), {qubit}))
        return cones

    def bloch_vectors(self, values: ArrayLike) -> Array:
        """⟨X⟩, ⟨Y⟩ and ⟨Z⟩ of each qubit: (rows, qubits, 3)."""
        angles = self._circuit.angles(values)
        out = np.empty((len(angles), self._circuit.qubits, 3))
        for chain, wanted in self._chains:
            for rows in chunks(len(angles), 64 * chain.size):
                for qubit, vectors in _bloch_vectors(chain, angles[rows], wanted):
                    out[rows, qubit] = vectors
        return out


def _bloch_vectors(chain: Chain, angles: Array, wanted: set[int]) -> Iterator[tuple[int, Array]]:
    tensors = chain.tensors(angles)
    wires = []
    for site, tensor in zip(chain.sites, tensors, strict=True):
        if isinstance(site, Factor):
            vectors = bloch_vectors(tensor.reshape(len(angles), -1))
            yield from ((q, vectors[:, i]) for i, q in enumerate(site.qubits) if q in wanted)
        else:
            wires.append((site.qubits[0], tensor))
    kets = [tensor for _, tensor in wires]
    for (qubit, tensor), dual in zip(wires, duals(kets, kets), strict=True):
        if qubit in wanted:
            density = np.einsum("nasb,natb->stn", dual, tensor.conj())
            coherence = 2 * density[1, 0]
            balance = (density[0, 0] - density[1, 1]).real
            yield qubit, np.column_stack([coherence.real, coherence.imag, balance])
