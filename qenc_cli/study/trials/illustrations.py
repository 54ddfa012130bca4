"""What is shown of one seed only: its circuit, its resources, and its decision regions."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from qiskit.circuit import QuantumCircuit

from qenc_cli.arrays import Array, Arrays, stream
from qenc_cli.datasets.labels import in_label_units
from qenc_cli.datasets.preparation import Prepared
from qenc_cli.datasets.table import Table
from qenc_cli.encodings.collisions import collisions
from qenc_cli.engine.pure import simulator
from qenc_cli.engine.structured.chain import Unstructured
from qenc_cli.execution import resources
from qenc_cli.execution.backends.base import Backend
from qenc_cli.execution.noise import unrolled
from qenc_cli.execution.questions import Experiment, Request
from qenc_cli.models.base import Model
from qenc_cli.results.stored_model import model_of
from qenc_cli.store.records import Record
from qenc_cli.study.plan.trials import Cell, TrialGroup

_MOST_DRAWN = 150
_PIXELS = 40
_CURVE_POINTS = 160
_MOST_POINTS = 300


def illustration(
    table: Table, group: TrialGroup, seed: int, fit: Record, cell: Cell, backend: Backend
) -> Record:
    model = model_of(group.recipe, fit)
    prepared = group.setup_of(fit).prepared(table, seed)
    X = prepared.x["train"]
    y = prepared.labels["train"]
    request = model.request(fit.arrays, X)
    assert request is not None and group.recipe.encoding is not None
    experiment = backend.experiments(request.question)[0]
    costs: dict[str, Any] = dict(_logical(experiment, model.encoding))
    if backend.calibration:
        layout = backend.layout(request.question, seed)
        costs |= resources.on_chip(experiment, backend.calibration, backend.sequence, layout)
    zero_rows = sum(int((~rows.any(axis=1)).sum()) for rows in prepared.x.values())
    facts = {
        "resources": costs,
        "circuit": _drawable(experiment, request, y[0] if prepared.classes else 0),
        "example": model.task.describe(y[0], prepared.classes),
        "collisions": _collisions(request, y),
        "zero_rows": zero_rows if group.recipe.encoding.name == "amplitude" else 0,
    }
    # No QPU time is spent for the sake of a picture.
    drawn_widths = (2,) if prepared.classes else (1, 2)
    is_drawn = X.shape[1] in drawn_widths and not cell.scenario.is_hardware
    return Record(facts, _regions(model, fit.arrays, prepared, backend, seed) if is_drawn else {})


def _collisions(request: Request, y: Array) -> int | None:
    """Unknown where only light cones can be simulated, and no whole state."""
    try:
        return collisions(simulator(request.question.data), request.left, y)
    except Unstructured:
        return None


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


def _regions(
    model: Model[Any], fit: Arrays, prepared: Prepared, backend: Backend, seed: int
) -> Arrays:
    x = prepared.x["train"]
    y = prepared.labels["train"]
    steps = _PIXELS if x.shape[1] == 2 else _CURVE_POINTS
    axes = np.linspace(x.min(axis=0), x.max(axis=0), steps)
    plane: Array = np.stack(np.meshgrid(*axes.T), axis=-1).reshape(-1, x.shape[1])
    request = model.request(fit, plane)
    assert request is not None
    rng = stream(seed, "regions")
    answer = backend.run([replace(request, rng=rng)])[0]
    scores = model.decode(fit, answer, backend.shots)[0]
    regions = in_label_units(prepared.fitted, model.task.predict(scores, rng))
    regions = regions.reshape([steps] * x.shape[1])
    shown = slice(None, None, -(-len(y) // _MOST_POINTS))
    points = np.column_stack([x[shown], y[shown]]).astype(np.float32)
    return {
        "axes": axes,
        "regions": regions.astype(np.int16 if prepared.classes else np.float32),
        "points": points,
    }
