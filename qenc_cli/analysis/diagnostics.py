"""The pure tasks of `qenc analyze`: one for the data, and one for each encoding."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from qenc_cli import encodings
from qenc_cli.analysis import expressibility, geometry, trainability
from qenc_cli.analysis.separability import nearest_agrees, separability
from qenc_cli.arrays import Array, stream
from qenc_cli.config.encoding_base import EncodingSettings
from qenc_cli.config.encodings import ZZ
from qenc_cli.datasets.splits import subsample
from qenc_cli.datasets.table import Table
from qenc_cli.encodings.collisions import collisions
from qenc_cli.engine.machine import chunks
from qenc_cli.engine.measures import bloch_vectors, fidelities, probabilities
from qenc_cli.engine.program import Program
from qenc_cli.engine.pure import Simulator, simulator
from qenc_cli.engine.structured.chain import overlaps
from qenc_cli.engine.structured.expectations import Marginals
from qenc_cli.execution import resources
from qenc_cli.execution.backends.simulated import SimulatedDevice
from qenc_cli.execution.questions import Overlap
from qenc_cli.models.base import TrainingSet
from qenc_cli.models.metrics import first_within_error
from qenc_cli.models.svm import rbf_kernel, rbf_width
from qenc_cli.store.records import Record
from qenc_cli.study.plan.sources import DataSetup

_MOST_AMPLITUDES = 1 << 24
_MOST_NOISY_QUBITS = 8
_MOST_ADVISED_QUBITS = 12
_ADVICE_ROWS = 600
_ADVICE_SCALES = (0.125, 0.25, 0.5, 1.0, 2.0)
_DRAWN_ROWS = 200


def _sample(y: Array, count: int, seed: int) -> Array:
    return subsample(y, max(count, 2 * int(y.max()) + 2), stream(seed, "pairwise"), least=2)


def of_data(table: Table, setup: DataSetup, seed: int, samples: int) -> Record:
    prepared = setup.prepared(table, seed)
    x = prepared.x["train"]
    y = setup.task.strata(prepared.y["train"])
    rows = _sample(y, min(samples, _ADVICE_ROWS), seed)
    advice = _advice(x[rows], y[rows]) if x.shape[1] <= _MOST_ADVISED_QUBITS else {}
    return Record(asdict(separability(x, y, samples, seed)) | advice)


def _advice(x: Array, y: Array) -> dict[str, Any]:
    """The sparsest entanglement whose ZZ map keeps the classes as well apart as the best one's."""
    indexes = {}
    for pattern in ("none", "linear", "circular", "full"):
        program = Program(encodings.build(ZZ(name="zz", entanglement=pattern), x.shape[1]).circuit)
        kernels = (fidelities(program.states(scale * x)) for scale in _ADVICE_SCALES)
        indexes[pattern] = max(float(nearest_agrees(1 - kernel, y).mean()) for kernel in kernels)
    chosen = list(indexes)[first_within_error(list(indexes.values()), len(y))]
    return {"entanglement_advice": chosen} | {
        f"si_{name}": index for name, index in indexes.items()
    }


def _geometry(program: Simulator, values: Array) -> tuple[Array, Array, Array]:
    """The states in a basis that holds them all, their kernel, and their Bloch vectors."""
    if isinstance(program, Program):
        states = program.states(values)
        return states, fidelities(states), bloch_vectors(states)
    gram = overlaps(program, values, program, squared=False)
    weights, basis = np.linalg.eigh(gram)
    states = basis.conj() * np.sqrt(weights.clip(0))
    return states, probabilities(gram), Marginals(program.circuit).bloch_vectors(values)


def of_encoding(
    table: Table,
    setup: DataSetup,
    seed: int,
    samples: int,
    settings: EncodingSettings,
    device: SimulatedDevice | None,
) -> Record:
    prepared = setup.prepared(table, seed)
    x = prepared.x["train"]
    y = prepared.y["train"]
    encoding = encodings.build(settings, x.shape[1])
    train = TrainingSet(x, y, seed, keep_scale=setup.scaling.keeps_scale)
    fitted = trainability.fitted_encoding(encoding, train, setup.task)
    question = Overlap(encoding.circuit, None, "inverse")
    program = simulator(encoding.circuit)
    dimension = 1 << question.width
    values = encoding.values(x, fitted)
    strata = setup.task.strata(y)
    rows = _sample(strata, min(samples, _MOST_AMPLITUDES // program.size), seed)
    labels = strata[rows]
    states, kernel, bloch = _geometry(program, values[rows])
    box = (x.min(axis=0), x.max(axis=0), (2, expressibility.PAIRS, x.shape[1]))
    sides = [encoding.values(side, fitted) for side in stream(seed, "expressibility").uniform(*box)]
    shares = expressibility.fidelity_histogram(program, sides[0], sides[1])
    classical = rbf_kernel(x[rows], x[rows], rbf_width(x[rows]))
    facts: dict[str, Any] = {
        "kernel_samples": len(rows),
        "expressibility": expressibility.divergence(shares, dimension),
        "entanglement": geometry.meyer_wallach(bloch),
        "alignment": geometry.alignment(kernel, setup.task.targets(y[rows])),
        "shots_to_resolve": geometry.shots_to_resolve(kernel),
        "geometric_difference": geometry.geometric_difference(kernel, classical),
        "trace_distance": geometry.pure_trace_distance(states, labels),
        "collisions": collisions(program, values, y),
        **resources.logical(encoding.circuit),
    }
    if device and question.width <= _MOST_NOISY_QUBITS:
        weights = geometry.contrasts(labels)
        parts = chunks(len(rows), 8 * dimension**2)
        differences = sum(
            weights[:, part] @ device.states(question, values[rows[part]]) for part in parts
        )
        facts["noisy_trace_distance"] = geometry.mixed_trace_distance(np.asarray(differences))
        if device.calibration:
            chip = resources.on_chip(question.preparation, device.calibration, None)
            facts["transpiled_two_qubit_gates"] = chip["transpiled_two_qubit_gates"]
    drawn = _sample(labels, _DRAWN_ROWS, seed)
    drawn = drawn[np.argsort(labels[drawn], kind="stable")]
    arrays = {
        "kernel": kernel[np.ix_(drawn, drawn)].astype(np.float32),
        "bloch": bloch[drawn].astype(np.float32),
        "labels": labels[drawn],
        "histogram": shares,
        "haar": np.exp(expressibility.haar_logs(dimension)),
    }
    further = trainability.measures(encoding, fitted, replace(train, y=strata), kernel)
    return Record(facts | further.facts, arrays | further.arrays)
