"""What `qenc export` writes: a model's circuits, its fitted numbers, and a script."""

import hashlib
import io
import json
import runpy
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import numpy as np
from qiskit import qasm3, qpy
from qiskit.circuit import QuantumCircuit
from qiskit.exceptions import QiskitError
from qiskit.transpiler.passes import RemoveBarriers

from qenc_cli.arrays import Array, Arrays, prefixed, stream
from qenc_cli.datasets.labels import standardised
from qenc_cli.datasets.preparation import transform
from qenc_cli.errors import InputError
from qenc_cli.execution.observables import table
from qenc_cli.execution.questions import Overlap, Request
from qenc_cli.results.predictor import Predictor
from qenc_cli.store.records import replacing
from qenc_cli.using import standalone
from qenc_cli.using.choice import Chosen
from qenc_cli.using.copying import Script, Uncopyable
from qenc_cli.version import __version__

_ABOUT = "model.json"
_PROBES = 12
_DOCSTRING = """Predict the labels of a CSV file with this folder's model, by Qiskit and NumPy.

    python predict.py new.csv > predictions.csv

The file is UTF-8, its first line names the columns, and any dates are written as 2025-12-31.
`classify` is the whole model: features → circuit parameters → measured values → labels.
Written by `qenc export`; its steps are copies of qenc's own code.
"""


def _circuits(request: Request) -> tuple[Callable[..., Array], list[QuantumCircuit], Arrays]:
    """How the script answers the model's question: by which function, circuits and numbers."""
    question = request.question
    if isinstance(question, Overlap):
        # Two states and their inner product, in place of a test circuit for every pair.
        circuits = [question.data, *question.trained]
        return standalone.fidelities, circuits, {"references": request.right}
    circuits = []
    arrays = {}
    for index, experiment in enumerate(question.experiments):
        weights = dict(zip(experiment.right, request.right[0], strict=True))
        circuits.append(RemoveBarriers()(experiment.circuit).assign_parameters(weights))
        arrays[f"measured{index}"] = np.array(experiment.measured)
        arrays[f"observables{index}"] = table(experiment.observables, len(experiment.measured))
    return standalone.expectations, circuits, arrays


def _script(predictor: Predictor, measure: Callable[..., Array]) -> str:
    script = Script(standalone.STAND_INS, reserved=("MODEL", "MEASURE"))
    for chain in ("values", "decode", "task.predict", "task.labels"):
        script.use(predictor.model, tuple(chain.split(".")))
    script.heading("The model")
    script.function(standalone.classify)
    script.assign("MEASURE", measure)
    script.assign("MODEL", predictor.model)
    script.heading("From a row's cells to its features")
    script.function(transform)
    script.heading("Reading and writing files")
    script.function(standalone.main)
    return script.text(_DOCSTRING, 'if __name__ == "__main__":\n    main()')


def _probes(predictor: Predictor) -> tuple[Array, Array]:
    """Made-up cells, since the data may be gone; and features that span the trained range."""
    rng = stream(0, "export probes")
    fitted = predictor.preparation
    cells = np.zeros((_PROBES, len(predictor.schema.columns)))
    cells[:, fitted["source"]] = fitted["fill"]
    cells *= rng.uniform(0.5, 1.5, cells.shape)
    for index, column in enumerate(predictor.schema.columns):
        if column.kind == "category":
            cells[:, index] = rng.integers(len(column.categories), size=_PROBES)
    cells[rng.random(cells.shape) < 0.1] = np.nan
    return cells, rng.random((_PROBES, predictor.fit.facts["features"]))


def _require_same_predictions(predictor: Predictor, files: dict[str, bytes]) -> None:
    """Run the files as they will be written, so that no model is ever exported wrongly."""
    cells, spanning = _probes(predictor)
    expected = predictor.decide(np.vstack([transform(predictor.preparation, cells), spanning]))
    with tempfile.TemporaryDirectory() as folder:
        for name, contents in files.items():
            Path(folder, name).write_bytes(contents)
        try:
            script = runpy.run_path(str(Path(folder, "predict.py")))
            about, arrays, circuits = script["load"](Path(folder))
            prepared = script["transform"](script["unprefixed"]("preparation.", arrays), cells)
            actual = script["classify"](np.vstack([prepared, spanning]), about, arrays, circuits)
        # Copied code may fail in any way.
        except Exception as error:  # noqa: BLE001
            raise Uncopyable(f"code that fails without qenc ({error!r})") from None
    if len(predictor.classes):
        actual = actual[1]
        wanted = expected[1]
    else:
        actual = standardised(predictor.preparation, actual[0])
        wanted = standardised(predictor.preparation, expected[0])
    if actual.shape != wanted.shape or not np.allclose(actual, wanted, atol=1e-6):
        raise Uncopyable("steps that give other predictions without qenc")


def _files(chosen: Chosen, say: Callable[[str], None]) -> dict[str, bytes]:
    predictor = chosen.predictor
    fit = predictor.fit
    request = predictor.model.request(fit.arrays, _probes(predictor)[1])
    assert request is not None
    measure, circuits, numbers = _circuits(request)
    files = {"predict.py": _script(predictor, measure).encode()}
    for index, circuit in enumerate(circuits):
        name = f"circuit-{index + 1}.qasm" if index else "circuit.qasm"
        try:
            files[name] = qasm3.dumps(circuit).encode()
        except QiskitError as error:
            say(f"There is no {name}, since OpenQASM 3 cannot hold this circuit: {error}")
    qpy.dump(circuits, buffer := io.BytesIO())
    files["circuit.qpy"] = buffer.getvalue()
    numbers |= prefixed("preparation.", predictor.preparation) | prefixed("fit.", fit.arrays)
    np.savez_compressed(buffer := io.BytesIO(), allow_pickle=False, **numbers)
    files["model.npz"] = buffer.getvalue()
    about = {
        "model": chosen.description,
        "qenc": __version__,
        "recipe": fit.facts["recipe"],
        "tuned": predictor.tuned,
        "seed": fit.facts["seed"],
        "classes": predictor.classes.tolist(),
        "columns": list(map(asdict, predictor.schema.columns)),
        "missing": predictor.schema.missing,
        "files": {name: _digest(contents) for name, contents in files.items()},
    }
    return files | {_ABOUT: json.dumps(about, indent=1, ensure_ascii=False).encode()}


def _digest(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()


def _earlier_export(folder: Path) -> set[str]:
    """The files that an export wrote here, and that nobody has edited since."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        digests = json.loads((folder / _ABOUT).read_bytes())["files"]
        files = (path for path in folder.iterdir() if path.name in digests)
        return {_ABOUT} | {f.name for f in files if _digest(f.read_bytes()) == digests[f.name]}
    return set()


def export_model(chosen: Chosen, folder: Path, say: Callable[[str], None]) -> list[str]:
    """Write the model into `folder`, in place of any earlier export, and return the files' names.

    Nothing is written unless the script, when run, agrees with the model.
    """
    predictor = chosen.predictor
    recipe = predictor.recipe
    if recipe.encoding is None:
        raise InputError(
            f"An export must have a circuit, but `{recipe.model.title}` is a classical baseline."
        )
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} must be a folder, but is a file. Choose another `--out`.")
    try:
        files = _files(chosen, say)
        _require_same_predictions(predictor, files)
    except Uncopyable as cause:
        raise InputError(
            f"`{recipe.encoding.title}` with `{recipe.model.title}` cannot be exported, since it "
            f"rests on {cause}."
        ) from None
    earlier = _earlier_export(folder)
    if foreign := [name for name in files if name not in earlier and (folder / name).exists()]:
        raise InputError(
            f"{folder / foreign[0]} was edited or not written by qenc, which will not overwrite "
            "it. Move it, or choose another `--out`."
        )
    folder.mkdir(parents=True, exist_ok=True)
    for name in earlier - files.keys():
        (folder / name).unlink()
    for name, contents in files.items():
        with replacing(folder / name, folder) as file:
            file.write(contents)
    return list(files)
