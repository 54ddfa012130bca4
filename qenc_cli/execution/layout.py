"""Which physical qubits a circuit gets.

The choice depends on the calibration and the width alone. So encodings of equal width share their
qubits, and routing cannot wander onto others.
"""

from collections import defaultdict
from functools import lru_cache

from qenc_cli.errors import InputError
from qenc_cli.execution.calibration import Calibration

_BEAM = 200
# A typical circuit here, per qubit: so many two-qubit gates, and so long in seconds.
_GATES = 8
_DURATION = 3e-6


def expected_errors(
    calibration: Calibration,
) -> tuple[dict[int, float], dict[int, dict[int, float]]]:
    """What each working qubit, and each link between two, adds to a typical circuit's error."""
    errors = {}
    for qubit, known in enumerate(calibration.facts["qubits"]):
        pulse = calibration.gates.get(("sx", (qubit,)), (1.0, 0.0))[0]
        readout = (known["zero_as_one"] + known["one_as_zero"]) / 2
        if pulse < 1 and readout < 1 and known["t1"]:
            decay = sum(_DURATION / time for time in calibration.coherence(qubit)) / 2
            errors[qubit] = readout + 2 * _GATES * pulse + decay
    links: dict[int, dict[int, float]] = defaultdict(dict)
    for (_, on), (error, _) in calibration.gates.items():
        if len(on) == 2 and error < 1 and on[0] in errors and on[1] in errors:
            links[on[0]][on[1]] = links[on[1]][on[0]] = _GATES * error
    return errors, links


@lru_cache(256)
def best_qubits(calibration: Calibration, width: int) -> tuple[int, ...]:
    """The connected qubits of least expected error, by a beam search."""
    errors, links = expected_errors(calibration)
    beam = {frozenset([qubit]): cost for qubit, cost in errors.items()}
    for _ in range(width - 1):
        grown: dict[frozenset[int], float] = {}
        for chosen, cost in beam.items():
            for qubit in sorted(chosen):
                for other in sorted(links[qubit].keys() - chosen):
                    total = cost + links[qubit][other] + errors[other]
                    grown[chosen | {other}] = min(total, grown.get(chosen | {other}, total))
        beam = dict(sorted(grown.items(), key=lambda item: item[1])[:_BEAM])
    if not beam:
        raise InputError(
            f"`{calibration.facts['name']}` must have {width} working, connected qubits for this "
            "circuit, but has not. Choose a larger device, or encode the rows on fewer qubits."
        )
    return tuple(sorted(min(beam, key=beam.__getitem__)))
