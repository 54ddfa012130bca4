"""A line of coupled qubits, on which a wide chain needs no SWAP."""

from collections import defaultdict

# How many of the best lines that end at each qubit are grown further, in each attempt.
_BEAMS = (8, 128)


def best_line(
    errors: dict[int, float], links: dict[int, dict[int, float]], width: int
) -> tuple[tuple[int, ...], float] | None:
    """The sorted qubits and the error of the best line that a beam search finds in `errors`."""
    # A line that touched itself would be a ring to static ZZ, which is far harder to simulate.
    around = {qubit: sum(1 << other for other in others) for qubit, others in links.items()}
    for beam in _BEAMS:
        # By their last qubit: each line's error, and its qubits as a bit set.
        lines = {qubit: [(error, 1 << qubit)] for qubit, error in errors.items()}
        for _ in range(width - 1):
            grown: dict[int, list[tuple[float, int]]] = defaultdict(list)
            for end, its_lines in lines.items():
                for qubit in sorted(links.get(end, {}).keys() & errors.keys()):
                    added = links[end][qubit] + errors[qubit]
                    bit = 1 << qubit
                    barred = bit | around[qubit] & ~(1 << end)
                    grown[qubit] += [
                        (error + added, used | bit)
                        for error, used in its_lines
                        if not used & barred
                    ]
            lines = {end: sorted(longer)[:beam] for end, longer in grown.items() if longer}
        if lines:
            least, chosen = min(its_lines[0] for its_lines in lines.values())
            return tuple(qubit for qubit in sorted(errors) if chosen >> qubit & 1), least
    return None
