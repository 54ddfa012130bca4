"""The longest path through a chip, by Knuth's frontier method.

Each edge in turn is taken or left, which builds the path in pieces. Choices that leave the same
loose ends have the same future, so only the one with the most edges is kept. Chips are numbered
row by row, so the loose ends lie within one row.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

Edge = tuple[int, int]
# For each qubit that has a taken edge and an undecided one: the other end of its piece.
_Ends = dict[int, int]

# In place of that other end: it is an end of the whole path, or the qubit is inside a piece.
_FINAL = -1
_INSIDE = -2
# Heavy-hex chips never have more, so their path is exact. A square lattice's may be a little short.
_MOST_STATES = 500


def _join(ends: _Ends, a: int, b: int) -> int | None:
    """Joins two pieces. Returns the number of whole paths that makes; None for a fork or a ring."""
    far_a = ends.get(a, a)
    far_b = ends.get(b, b)
    if _INSIDE in (far_a, far_b) or far_a == b:
        return None
    ends[a] = ends[b] = _INSIDE
    for end, other in ((far_a, far_b), (far_b, far_a)):
        if end != _FINAL:
            ends[end] = other
    return int(far_a == far_b == _FINAL)


def _forget(ends: _Ends, qubit: int) -> int:
    """Forgets a qubit whose edges are all decided. Returns the number of whole paths that makes."""
    other = ends.pop(qubit, _INSIDE)
    if other >= 0:
        ends[other] = _FINAL
    return int(other == _FINAL)


def _walk(edges: Sequence[Edge]) -> tuple[int, ...]:
    neighbours = defaultdict(set)
    for a, b in edges:
        neighbours[a].add(b)
        neighbours[b].add(a)
    path = sorted(qubit for qubit, others in neighbours.items() if len(others) == 1)[:1]
    for _ in edges:
        path += neighbours[path[-1]].difference(path[-2:])
    return tuple(path)


@lru_cache(64)
def longest_path(edges: tuple[Edge, ...]) -> tuple[int, ...]:
    """The qubits along the longest path that is found.

    Args:
        edges: Sorted pairs of coupled qubits, each with the lower qubit first.

    Example:
        >>> longest_path(((0, 1), (0, 6), (1, 2), (1, 3), (3, 4), (4, 5)))
        (5, 4, 3, 1, 0, 6)
    """
    last_edge = {qubit: index for index, edge in enumerate(edges) for qubit in edge}
    # The taken edges, as a bit set, by their loose ends.
    states: dict[frozenset[Edge], int] = {frozenset(): 0}
    best = 0
    for index, edge in enumerate(edges):
        decided = [qubit for qubit in edge if last_edge[qubit] == index]
        following: dict[frozenset[Edge], int] = {}
        for state, taken in states.items():
            for chosen in (taken, taken | 1 << index):
                ends = dict(state)
                paths = 0 if chosen == taken else _join(ends, *edge)
                if paths is None:
                    continue
                paths += sum(_forget(ends, qubit) for qubit in decided)
                loose = [other for other in ends.values() if other != _INSIDE]
                if paths == 1 and not loose:
                    best = max(best, chosen, key=int.bit_count)
                elif not paths and loose.count(_FINAL) <= 2:
                    key = frozenset(ends.items())
                    following[key] = max(chosen, following.get(key, 0), key=int.bit_count)
        states = dict(sorted(following.items(), key=_beam_score, reverse=True)[:_MOST_STATES])
    return _walk([edge for index, edge in enumerate(edges) if best >> index & 1])


def _beam_score(state: tuple[frozenset[Edge], int]) -> int:
    """Twice the taken edges, less their halves on qubits that could still get others."""
    ends, taken = state
    return 2 * taken.bit_count() - sum(1 + (other in (_INSIDE, _FINAL)) for _, other in ends)
