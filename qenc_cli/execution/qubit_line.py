"""A line of coupled qubits, on which a chain needs no SWAP."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from qenc_cli.execution.longest_path import longest_path

# What each qubit, and each link between two, adds to a circuit's error.
Errors = dict[int, float]
Links = dict[int, dict[int, float]]
Line = tuple[int, ...]

# How many of the best lines that end at each qubit are grown further, in each attempt.
_BEAMS = (8, 128)


def region_error(
    errors: Errors, links: Links, qubits: Sequence[int], pairs: Iterable[tuple[int, int]]
) -> float:
    """What these qubits, and the links between these pairs of them, add to a circuit's error."""
    return sum(links[a][b] for a, b in pairs) + sum(errors[qubit] for qubit in qubits)


def best_line(errors: Errors, links: Links, width: int) -> Line | None:
    """So many of the qubits in `errors`, in their order along the best line that is found."""
    if width > len(errors):
        return None
    for beam in _BEAMS:
        if line := _untouching_line(errors, links, width, beam):
            return line
    edges = tuple((a, b) for a in sorted(errors) for b in sorted(links[a]) if a < b and b in errors)
    longest = longest_path(edges)
    parts = (longest[start : start + width] for start in range(len(longest) - width + 1))
    return min(
        parts, key=lambda line: region_error(errors, links, line, pairwise(line)), default=None
    )


def _untouching_line(errors: Errors, links: Links, width: int, beam: int) -> Line | None:
    """A line that touched itself would be a ring to static ZZ, which is far harder to simulate."""
    around = {qubit: sum(1 << other for other in links[qubit]) for qubit in errors}
    # By their last qubit: each line's error, its qubits as a bit set, and the line.
    lines: dict[int, list[tuple[float, int, Line]]] = {
        qubit: [(error, 1 << qubit, (qubit,))] for qubit, error in errors.items()
    }
    for _ in range(width - 1):
        grown: dict[int, list[tuple[float, int, Line]]] = defaultdict(list)
        for end, its_lines in lines.items():
            for qubit in sorted(links[end].keys() & errors.keys()):
                added = links[end][qubit] + errors[qubit]
                bit = 1 << qubit
                barred = bit | around[qubit] & ~(1 << end)
                grown[qubit] += [
                    (error + added, used | bit, (*line, qubit))
                    for error, used, line in its_lines
                    if not used & barred
                ]
        lines = {end: sorted(longer)[:beam] for end, longer in grown.items() if longer}
    if not lines:
        return None
    best = min(its_lines[0] for its_lines in lines.values())[2]
    # Rounding alone would decide between its two directions.
    return min(best, best[::-1])
