"""Which physical qubits a circuit gets.

The choice depends on the calibration and the circuit's shape alone, so circuits of one shape share
their qubits, and routing cannot wander onto others. A shape that is part of a line gets the best
line. Any other that the chip contains gets its best occurrence. The rest get the best connected
qubits, and need SWAPs. Copies of a circuit get the best qubits that are left, each in turn.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, pairwise
from math import expm1

from qiskit.circuit import QuantumCircuit
from qiskit.circuit.library import CZGate, XGate
from qiskit.transpiler import InstructionProperties, Target
from qiskit.transpiler.passes import VF2Layout

from qenc_cli.engine.noisy import NARROW_NOISY_QUBITS
from qenc_cli.errors import InputError
from qenc_cli.execution.calibration import Calibration
from qenc_cli.execution.qubit_line import Errors, Links, best_line, region_error
from qenc_cli.execution.shapes import Shape

_BEAM = 200
# A typical circuit here, per qubit: so many two-qubit gates, and so long in seconds.
_TYPICAL_GATES = 8
_TYPICAL_SECONDS = 3e-6
# A region is good while its expected error is at most so many times the best one's.
_TOLERANCE = 2
# The steps of the search for a shape: until it is first found, and then for better occurrences.
_SEARCH_STEPS = (1_000_000, 100_000)

# If the shape fits there, its qubit i is on `region[i]`.
Region = tuple[int, ...]
# A region, and its expected error.
_Place = tuple[Region, float]


@lru_cache(64)
def expected_errors(calibration: Calibration) -> tuple[Errors, Links]:
    """What each working qubit, and each link between two, adds to a typical circuit's error."""
    errors = {}
    for qubit, facts in enumerate(calibration.facts["qubits"]):
        pulse = calibration.gates.get(("sx", (qubit,)), (1.0, 0.0))[0]
        readout = calibration.readout_error(qubit)
        if pulse < 1 and readout < 1 and facts["t1"]:
            decay = sum(_TYPICAL_SECONDS / time for time in calibration.coherence(qubit)) / 2
            errors[qubit] = readout + 2 * _TYPICAL_GATES * pulse + decay
    links: Links = {qubit: {} for qubit in errors}
    for (_, on), (error, _) in calibration.gates.items():
        if len(on) == 2 and error < 1 and on[0] in errors and on[1] in errors:
            links[on[0]][on[1]] = links[on[1]][on[0]] = _TYPICAL_GATES * error
    return errors, links


def _best_connected(errors: Errors, links: Links, width: int) -> _Place | None:
    """The connected qubits with the most couplers and then the least error, by a beam search."""
    # A coupler that closes a ring saves SWAPs, so a set's cost is (minus its rings, its error).
    beam = {frozenset([qubit]): (0, error) for qubit, error in errors.items()}
    for _ in range(width - 1):
        grown: dict[frozenset[int], tuple[int, float]] = {}
        for chosen, (rings, error) in beam.items():
            around = {other for qubit in chosen for other in links[qubit] if other in errors}
            for other in sorted(around - chosen):
                joining = [link for qubit, link in links[other].items() if qubit in chosen]
                cost = (
                    rings + 1 - len(joining),
                    error + sum(joining) / len(joining) + errors[other],
                )
                grown[chosen | {other}] = min(cost, grown.get(chosen | {other}, cost))
        beam = dict(sorted(grown.items(), key=lambda item: item[1])[:_BEAM])
    if not beam:
        return None
    best = min(beam, key=beam.__getitem__)
    return tuple(sorted(best)), beam[best][1]


def _best_chain(errors: Errors, links: Links, width: int) -> _Place | None:
    line = best_line(errors, links, width)
    return (line, region_error(errors, links, line, pairwise(line))) if line else None


def _best_occurrence(errors: Errors, links: Links, shape: Shape) -> _Place | None:
    """The best qubits that are coupled wherever the shape has a pair."""
    qubits = list(errors)
    couplers = [(a, b) for a in qubits for b in links[a] if b in errors]
    if shape.width > len(qubits) or not couplers:
        return None
    number = {qubit: index for index, qubit in enumerate(qubits)}

    def gate(error: float) -> InstructionProperties:
        # Qiskit multiplies fidelities, where these errors add.
        return InstructionProperties(error=-expm1(-error))

    chip = Target(num_qubits=len(qubits))
    chip.add_instruction(XGate(), {(number[qubit],): gate(errors[qubit]) for qubit in qubits})
    chip.add_instruction(CZGate(), {(number[a], number[b]): gate(links[a][b]) for a, b in couplers})
    circuit = QuantumCircuit(shape.width)
    circuit.x(range(shape.width))
    for pair in shape.pairs:
        circuit.cz(*pair)
    search = VF2Layout(target=chip, seed=-1, call_limit=_SEARCH_STEPS)
    search(circuit)
    if (layout := search.property_set["layout"]) is None:
        return None
    region = tuple(qubits[layout[qubit]] for qubit in circuit.qubits)
    pairs = [(region[a], region[b]) for a, b in shape.pairs]
    return region, region_error(errors, links, region, pairs)


def _with_neighbours(calibration: Calibration, region: Region) -> set[int]:
    # A coupler carries crosstalk even when its gate is broken.
    touching = (on for _, on in calibration.gates if not set(on).isdisjoint(region))
    return set(region).union(*touching)


@lru_cache(4096)
def _best_place(
    calibration: Calibration, pattern: Shape | int, barred: frozenset[int]
) -> _Place | None:
    """For a shape, or for so many connected qubits."""
    errors, links = expected_errors(calibration)
    free = {qubit: error for qubit, error in errors.items() if qubit not in barred}
    if isinstance(pattern, int):
        return _best_connected(free, links, pattern)
    if pattern == Shape.chain(pattern.width):
        return _best_chain(free, links, pattern.width)
    return _best_occurrence(free, links, pattern)


def _pattern(calibration: Calibration, shape: Shape) -> Shape | int:
    """The graph that is looked for on the chip, or else a number of connected qubits."""
    chain = Shape.chain(shape.width)
    candidates = [chain, shape] if shape.line else [shape]
    # Wide circuits can be simulated only along a line.
    candidates += [chain] if shape.width > NARROW_NOISY_QUBITS else []
    on_chip = (pattern for pattern in candidates if _best_place(calibration, pattern, frozenset()))
    return next(on_chip, shape.width)


def _places(
    calibration: Calibration, shape: Shape, taken: tuple[Region, ...] = ()
) -> Iterator[_Place]:
    pattern = _pattern(calibration, shape)
    barred = frozenset(qubit for region in taken for qubit in _with_neighbours(calibration, region))
    while place := _best_place(calibration, pattern, barred):
        region, error = place
        if shape.line and pattern == Shape.chain(shape.width):
            region = tuple(qubit for _, qubit in sorted(zip(shape.line, region, strict=True)))
        yield region, error
        barred |= _with_neighbours(calibration, region)


@lru_cache(1024)
def regions(
    calibration: Calibration, shape: Shape, most: int | None = None, taken: tuple[Region, ...] = ()
) -> tuple[Region, ...]:
    """Places for copies of a circuit, the best first, with an unused qubit between any two.

    Args:
        calibration: The chip.
        shape: The circuit's graph.
        most: How many are wanted; by default, all that there is room for.
        taken: Places that are in use already, and that these keep away from too.

    Example:
        >>> from qenc_cli.execution.calibration import snapshot
        >>> len(regions(Calibration.of(snapshot("fake_torino")), Shape.chain(4), 3))
        3
    """
    return tuple(region for region, _ in islice(_places(calibration, shape, taken), most))


def best_qubits(calibration: Calibration, width: int) -> Region:
    """The connected qubits of least expected error. A chip that has them can run any shape."""
    if (best := _best_place(calibration, width, frozenset())) is None:
        raise InputError(
            f"`{calibration.facts['name']}` must have {width} working, connected qubits for this "
            "circuit, but has not. Choose a larger device, or encode the rows on fewer qubits."
        )
    return best[0]


def fits(calibration: Calibration, shape: Shape, region: Region) -> bool:
    """Whether the region's qubits work, and are coupled wherever the shape has a pair."""
    links = expected_errors(calibration)[1]
    return links.keys() >= set(region) and all(
        region[b] in links[region[a]] for a, b in shape.pairs
    )


def can_run(calibration: Calibration, shape: Shape, region: Region) -> bool:
    """Whether the shape fits the region, or SWAPs can reach all of it."""
    errors, links = expected_errors(calibration)
    working = {qubit: errors[qubit] for qubit in region if qubit in errors}
    return fits(calibration, shape, region) or bool(_best_connected(working, links, len(region)))


def best_region(calibration: Calibration, shape: Shape) -> Region:
    """The first of `regions`. A chip that has none is refused."""
    return next(iter(regions(calibration, shape, 1)), None) or best_qubits(calibration, shape.width)


@lru_cache(1024)
def good_regions(
    calibration: Calibration, shape: Shape, most: int | None = None
) -> tuple[Region, ...]:
    """The first of `regions`, up to one that is much worse than the best."""
    good: dict[Region, float] = {}
    for region, error in islice(_places(calibration, shape), most):
        if error > _TOLERANCE * next(iter(good.values()), error):
            break
        good[region] = error
    return tuple(good) or (best_region(calibration, shape),)
