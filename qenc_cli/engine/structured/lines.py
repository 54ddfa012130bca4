"""Which qubits are connected, and the order along a line in which few links cross any cut."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import log2
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee

from qenc_cli.arrays import Array

# Far past any bond that can be held, and small enough that its cube is a finite number.
_MOST_BITS = 100


class Link(NamedTuple):
    """An index of `size` values, which the tensors of these qubits share."""

    size: int
    qubits: Sequence[int]


def bonds(order: Sequence[int], links: Iterable[Link]) -> Array:
    """The product of the sizes of the links across each cut of a line, its two ends included."""
    place = {qubit: index for index, qubit in enumerate(order)}
    steps = np.zeros(len(order) + 1)
    for link in links:
        if link.qubits[0] in place:
            places = [place[qubit] for qubit in link.qubits]
            steps[min(places) + 1] += log2(link.size)
            steps[max(places) + 1] -= log2(link.size)
    return 2 ** np.minimum(steps.cumsum(), _MOST_BITS)


def lines(qubits: Sequence[int], links: Sequence[Link]) -> list[list[int]]:
    """Each connected part of the qubits, as numbered or, if that is better, breadth first."""
    place = {qubit: index for index, qubit in enumerate(qubits)}
    edges = np.array(
        [(place[a], place[b]) for link in links for a, b in pairwise(link.qubits)], np.int32
    ).reshape(-1, 2)
    graph = csr_array((np.ones(len(edges)), tuple(edges.T)), shape=(len(qubits), len(qubits)))
    count, labels = connected_components(graph, directed=False)
    searched = reverse_cuthill_mckee(graph + graph.T, symmetric_mode=True)
    parts = []
    for label in range(count):
        candidates = [
            [qubits[index] for index in order[labels[order] == label]]
            for order in (np.arange(len(qubits)), searched)
        ]
        is_short = len(candidates[0]) <= 2
        parts.append(candidates[0] if is_short else min(candidates, key=lambda c: _work(c, links)))
    return parts


def _work(order: Sequence[int], links: Sequence[Link]) -> tuple[float, int]:
    """Of equal bonds, those of shorter links are the better."""
    place = {qubit: index for index, qubit in enumerate(order)}
    spans = ([place[q] for q in link.qubits] for link in links if link.qubits[0] in place)
    return float((bonds(order, links) ** 3).sum()), max(max(span) - min(span) for span in spans)
