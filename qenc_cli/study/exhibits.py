"""What is shown of one seed only: its circuit, its resources, and its decision regions."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from qiskit.circuit import QuantumCircuit

from qenc_cli.arrays import Array, Arrays, stream
from qenc_cli.datasets.preparation import Prepared
from qenc_cli.datasets.table import Table
from qenc_cli.encodings.collisions import collisions
from qenc_cli.execution import resources
from qenc_cli.execution.calibration import Calibration
from qenc_cli.execution.noise import unrolled
from qenc_cli.execution.outcomes import Executor
from qenc_cli.execution.questions import Experiment, Request
from qenc_cli.execution.simulated import simulated_experiments
from qenc_cli.models.base import Model, choose
from qenc_cli.store.records import Record
from qenc_cli.study.fitting import model_of, sampling_of
from qenc_cli.study.grid import Cell, Group

_MOST_DRAWN = 150
_PIXELS = 40
_MOST_POINTS = 300


def exhibit(
    table: Table,
    group: Group,
    seed: int,
    fit: Record,
    cell: Cell,
    calibration: Calibration | None,
    executor: Executor | None,
) -> Record:
    """Without an executor, as on hardware, no circuit is run for the sake of a picture."""
    model, prepared = model_of(group.recipe, fit), group.setup.prepared(table, seed)
    x, y = prepared.x["train"], prepared.y["train"]
    request = model.ask(fit.arrays, x)
    assert request is not None
    question = request.question
    experiment = (simulated_experiments(question) if executor else question.experiments)[0]
    costs: dict[str, Any] = dict(_logical(experiment, model.encoding))
    if calibration:
        costs |= resources.on_chip(experiment, calibration, cell.sequence)
    is_amplitude = group.recipe.encoding.name == "amplitude"
    facts = {
        "resources": costs,
        "circuit": _drawable(experiment, request, y[0]),
        "example": prepared.classes[y[0]],
        "collisions": collisions(question.data_program, request.left, y),
        "zero_rows": sum(int((~rows.any(axis=1)).sum()) for rows in prepared.x.values())
        * is_amplitude,
    }
    is_plane = x.shape[1] == 2 and executor is not None
    return Record(facts, _regions(model, fit.arrays, prepared, cell, executor) if is_plane else {})


@lru_cache(64)
def _logical(experiment: Experiment, encoding: Any) -> dict[str, int]:
    return resources.logical(experiment.circuit) | resources.logical(encoding.circuit, "encoding_")


def _drawable(experiment: Experiment, request: Request, label: int) -> dict[str, Any] | None:
    """The circuit of the first training row, as plain names, qubits and angles."""
    circuit: QuantumCircuit = experiment.circuit
    if not all(item.is_standard_gate() or item.name == "barrier" for item in circuit.data):
        circuit = unrolled(circuit)
    if len(circuit.data) > _MOST_DRAWN:
        return None
    right = request.right[min(label, len(request.right) - 1), : len(experiment.right)]
    values = zip([*experiment.left, *experiment.right], [*request.left[0], *right], strict=True)
    bound = circuit.assign_parameters(dict(values), strict=False)
    gates = [
        [item.name, [bound.find_bit(q).index for q in item.qubits], list(map(float, item.params))]
        for item in bound.data
    ]
    return {"qubits": bound.num_qubits, "gates": gates, "measured": list(experiment.measured)}


def _regions(model: Model, fit: Arrays, prepared: Prepared, cell: Cell, executor: Any) -> Arrays:
    x, y = prepared.x["train"], prepared.y["train"]
    axes = np.linspace(x.min(axis=0), x.max(axis=0), _PIXELS)
    plane: Array = np.stack(np.meshgrid(*axes.T), axis=-1).reshape(-1, 2)
    request = model.ask(fit, plane)
    assert request is not None
    rng = stream(0, "regions")
    answer = executor([replace(request, sampling=sampling_of(cell), rng=rng)])[0]
    regions = choose(model.decode(fit, answer, cell.shots)[0], rng).reshape(_PIXELS, _PIXELS)
    shown = slice(None, None, -(-len(y) // _MOST_POINTS))
    points = np.column_stack([x[shown], y[shown]]).astype(np.float32)
    return {"axes": axes, "regions": regions.astype(np.int16), "points": points}
