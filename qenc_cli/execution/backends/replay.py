"""Circuits that ran on IBM's machine, simulated again on the qubits that they really used.

Only the ledger and the stored calibration are read, so nothing is sent and no account is needed.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from qenc_cli.arrays import Array, Arrays, stream
from qenc_cli.config.scenarios import Chip
from qenc_cli.errors import InputError
from qenc_cli.execution.backends.ideal import IDEAL
from qenc_cli.execution.backends.simulated import SimulatedDevice
from qenc_cli.execution.calibration import Calibration
from qenc_cli.execution.layout import Region, can_run
from qenc_cli.execution.questions import Overlap, Request
from qenc_cli.execution.shapes import shape_of

_MOST_PAIRS = 200
_MOST_COLUMNS = 10
# Of simulation, for one request. The results that were paid for should not wait on it.
_MOST_SECONDS = 20

_LookUp = Callable[[Array, Array], list[tuple[Request, Array, list[Region]]]]


def replay(
    copies: Sequence[Request], calibration: Calibration, name: str, look_up: _LookUp
) -> Arrays:
    """What the machine measured beside what qenc predicts, for up to 200 evenly spaced pairs.

    Args:
        copies: One request, as each of its copies was asked of the machine.
        calibration: The stored one.
        name: The machine's.
        look_up: Gives the ledger's `excerpts` for some left and right rows.

    Returns:
        Arrays of shape (pairs of rows, observables). `measured` is the machine's. `ideal` has no
        noise, `calibrated` has what the calibration states, `sampled` adds shot noise to that, and
        `typical` adds the idle errors that the noisy scenarios assume.

    Raises:
        InputError: With the reason, if the circuits cannot be simulated.
    """
    rows, columns = _sample(copies, calibration, name)
    by_copy = []
    for part, measured, regions in look_up(rows, columns):
        predicted = _predicted(part, regions, calibration, name)
        by_copy.append({"measured": measured.reshape(-1, measured.shape[2]), **predicted})
    shots = [copy.shots or 1 for copy in copies]
    pooled = {key: np.average([arrays[key] for arrays in by_copy], 0, shots) for key in by_copy[0]}
    ideal = IDEAL.run([Request(part.question, part.left, part.right)])[0]
    return pooled | {"ideal": ideal.reshape(-1, ideal.shape[2])}


def _as_sent(request: Request) -> Request:
    """A machine has no flawless test for mixed states, and runs the whole circuit."""
    question = request.question
    if isinstance(question, Overlap) and question.mixed:
        return replace(request, question=replace(question, mixed=False))
    return request


def _sample(copies: Sequence[Request], calibration: Calibration, name: str) -> tuple[Array, Array]:
    """As many left and right rows as can be simulated in a short time."""
    request = _as_sent(copies[0])
    simulator = SimulatedDevice(Chip(name=name), calibration, expected_sequence=request.sequence)
    simulator.require_fits(request.question)
    for pairs in (_MOST_PAIRS, _MOST_PAIRS // 10):
        columns = min(len(request.right), _MOST_COLUMNS)
        rows = min(len(request.left), pairs // columns)
        if 2 * len(copies) * simulator.seconds(request.question, rows, columns) <= _MOST_SECONDS:
            return _spaced(len(request.left), rows), _spaced(len(request.right), columns)
    raise InputError("Simulating their circuits would take too long.")


def _spaced(total: int, count: int) -> Array:
    return np.arange(count) * total // count


def _predicted(
    request: Request, regions: list[Region], calibration: Calibration, name: str
) -> Arrays:
    """Of one copy. Its circuits may have moved between jobs, when a gate broke."""
    by_region = defaultdict(list)
    for index, region in enumerate(regions):
        by_region[region].append(index)
    sampled = replace(_as_sent(request), rng=stream(request.seed, "replay", request.copy.index))
    exact = replace(sampled, shots=None)
    chip = Chip(name=name)
    parts = []
    for region, indexes in by_region.items():
        if not can_run(calibration, shape_of(request.question.experiments[0]), region):
            raise InputError("They ran on qubits that are broken in the stored calibration.")
        bare = SimulatedDevice(chip.bare(), calibration, region=region)
        values = [*bare.run([exact, sampled]), *replace(bare, device=chip).run([exact])]
        parts.append(np.reshape(values, (3, len(regions), -1))[:, indexes])
    ordered = np.concatenate(parts, axis=1)[:, np.argsort(np.concatenate([*by_region.values()]))]
    return dict(zip(("calibrated", "sampled", "typical"), ordered, strict=True))
