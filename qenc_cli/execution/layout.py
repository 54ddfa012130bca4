"""Which physical qubits a circuit gets.

The choice depends on the calibration and the width alone. So encodings of equal width share their
qubits, and routing cannot wander onto others. Copies of a circuit get the best qubits that are
left, each in turn.
"""

from collections import defaultdict
from functools import lru_cache
from itertools import takewhile

from qenc_cli.engine.noisy import NARROW_NOISY_QUBITS
from qenc_cli.errors import InputError
from qenc_cli.execution.calibration import Calibration
from qenc_cli.execution.qubit_line import best_line

_BEAM = 200
# A typical circuit here, per qubit: so many two-qubit gates, and so long in seconds.
_GATES = 8
_DURATION = 3e-6
# A region is good while its expected error is at most so many times the best one's.
_TOLERANCE = 2

Region = tuple[int, ...]


def expected_errors(
    calibration: Calibration,
) -> tuple[dict[int, float], dict[int, dict[int, float]]]:
    """What each working qubit, and each link between two, adds to a typical circuit's error."""
    errors = {}
    for qubit, known in enumerate(calibration.facts["qubits"]):
        pulse = calibration.gates.get(("sx", (qubit,)), (1.0, 0.0))[0]
        readout = calibration.readout_error(qubit)
        if pulse < 1 and readout < 1 and known["t1"]:
            decay = sum(_DURATION / time for time in calibration.coherence(qubit)) / 2
            errors[qubit] = readout + 2 * _GATES * pulse + decay
    links: dict[int, dict[int, float]] = defaultdict(dict)
    for (_, on), (error, _) in calibration.gates.items():
        if len(on) == 2 and error < 1 and on[0] in errors and on[1] in errors:
            links[on[0]][on[1]] = links[on[1]][on[0]] = _GATES * error
    return errors, links


def _cheapest(
    calibration: Calibration, width: int, barred: set[int]
) -> tuple[Region, float] | None:
    """The connected qubits of least expected error, and that error, by a beam search."""
    errors, links = expected_errors(calibration)
    # Many qubits lie in a line if the chip has one, and then so does every copy.
    if width > NARROW_NOISY_QUBITS and best_line(errors, links, width):
        return best_line({q: e for q, e in errors.items() if q not in barred}, links, width)
    beam = {frozenset([qubit]): cost for qubit, cost in errors.items() if qubit not in barred}
    for _ in range(width - 1):
        grown: dict[frozenset[int], float] = {}
        for chosen, cost in beam.items():
            for qubit in sorted(chosen):
                for other in sorted(links[qubit].keys() - chosen - barred):
                    total = cost + links[qubit][other] + errors[other]
                    grown[chosen | {other}] = min(total, grown.get(chosen | {other}, total))
        beam = dict(sorted(grown.items(), key=lambda item: item[1])[:_BEAM])
    if not beam:
        return None
    best = min(beam, key=beam.__getitem__)
    return tuple(sorted(best)), beam[best]


@lru_cache(256)
def best_qubits(calibration: Calibration, width: int) -> Region:
    """The connected qubits of least expected error."""
    if (best := _cheapest(calibration, width, set())) is None:
        raise InputError(
            f"`{calibration.facts['name']}` must have {width} working, connected qubits for this "
            "circuit, but has not. Choose a larger device, or encode the rows on fewer qubits."
        )
    return best[0]


def _with_neighbours(calibration: Calibration, region: Region) -> set[int]:
    # A coupler carries crosstalk even when its gate is broken.
    touching = (on for _, on in calibration.gates if not set(on).isdisjoint(region))
    return set(region).union(*touching)


@lru_cache(64)
def _ranked(calibration: Calibration, width: int, taken: tuple[Region, ...]) -> dict[Region, float]:
    barred = {qubit for region in taken for qubit in _with_neighbours(calibration, region)}
    errors = {}
    while best := _cheapest(calibration, width, barred):
        region, error = best
        errors[region] = error
        barred |= _with_neighbours(calibration, region)
    return errors


def regions(
    calibration: Calibration, width: int, taken: tuple[Region, ...] = ()
) -> tuple[Region, ...]:
    """Places for copies of a circuit, the best first, with an unused qubit between any two.

    Args:
        calibration: The chip.
        width: The circuit's qubits.
        taken: Places that are in use already, and that these keep away from too.
    """
    return tuple(_ranked(calibration, width, taken))


def good_regions(calibration: Calibration, width: int) -> tuple[Region, ...]:
    """The first of `regions`, up to one that is much worse than the best."""
    errors = _ranked(calibration, width, ())
    most = _TOLERANCE * errors[best_qubits(calibration, width)]
    return tuple(takewhile(lambda region: errors[region] <= most, errors))
