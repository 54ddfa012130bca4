"""The exported script's own part, and NumPy's stand-ins for what qenc takes from SciPy.

`export.py` copies `main` and all that it uses into predict.py. The names in capitals are set there.
"""

import csv
import json
import os
import re
import sys
import unicodedata
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from qiskit import qpy
from qiskit.circuit import QuantumCircuit
from qiskit.quantum_info import Statevector

from qenc_cli.arrays import Array, Arrays, stream, unprefixed
from qenc_cli.datasets.columns import names_an_id, simplified
from qenc_cli.datasets.labels import in_label_units, loose_spelling
from qenc_cli.datasets.numbers import GROUPED, decimal_mark, is_number
from qenc_cli.datasets.preparation import transform
from qenc_cli.datasets.schema import DASHES, UNSEEN
from qenc_cli.using.prediction import prediction_cell, spreadsheet_cell

MODEL: Any = None
MEASURE: Any = None


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("Usage: python predict.py new.csv > predictions.csv")
    about, arrays, circuits = load(Path(__file__).parent)
    try:
        ids, cells, is_empty = read_csv(Path(sys.argv[1]), about)
    except (OSError, ValueError) as error:
        sys.exit(f"{sys.argv[1]}: {getattr(error, 'strerror', None) or error}")
    features = transform(unprefixed("preparation.", arrays), cells[~is_empty])
    decisions = zip(*classify(features, about, arrays, circuits), strict=True)
    names = [f"p_{name}" for name in about["classes"]]
    lines = [[*ids[0], "prediction", *names]]
    for its_ids, has_no_feature in zip(ids[1:], is_empty, strict=True):
        label, probabilities = ("", [""] * len(names)) if has_no_feature else next(decisions)
        lines.append([*its_ids, prediction_cell(label), *probabilities])
    write_csv(lines)


def write_csv(lines: list[list[Any]]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    try:
        writer.writerows(map(spreadsheet_cell, line) for line in lines)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would flush again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)


def load(folder: Path) -> tuple[dict[str, Any], Arrays, list[QuantumCircuit]]:
    about = json.loads((folder / "model.json").read_bytes())
    with (folder / "circuit.qpy").open("rb") as file, np.load(folder / "model.npz") as arrays:
        return about, dict(arrays), qpy.load(file)


def classify(
    features: Array, about: dict[str, Any], arrays: Arrays, circuits: list[QuantumCircuit]
) -> tuple[Array, Array]:
    """Each row's label, and any class probabilities."""
    fit = unprefixed("fit.", arrays)
    parameters = MODEL.values(fit, features)
    answer = MEASURE(circuits, parameters, arrays)
    scores, probabilities = MODEL.decode(fit, answer, None)
    predicted = MODEL.task.predict(scores, stream(about["seed"], "ties"))
    predicted = in_label_units(unprefixed("preparation.", arrays), predicted)
    return MODEL.task.labels(predicted, about["classes"]), probabilities


def state(circuit: QuantumCircuit, parameters: Array) -> Statevector:
    return Statevector(circuit.assign_parameters(parameters))


def fidelities(circuits: list[QuantumCircuit], parameters: Array, arrays: Arrays) -> Array:
    """Of each row's state with each support vector's, or with each class's trained state."""
    references = np.array([state(circuits[-1], row).data for row in arrays["references"]]).conj()
    overlaps = [references @ state(circuits[0], row).data for row in parameters]
    return abs(np.array(overlaps))[..., None] ** 2


def expectations(circuits: list[QuantumCircuit], parameters: Array, arrays: Arrays) -> Array:
    """Of each circuit's observables, which give each outcome of its measured qubits a value."""
    parts = []
    for index, circuit in enumerate(circuits):
        measured = arrays[f"measured{index}"].tolist()
        outcomes = [state(circuit, row).probabilities(measured) for row in parameters]
        parts.append(np.array(outcomes) @ arrays[f"observables{index}"].T)
    return np.hstack(parts)[:, None]


def read_csv(path: Path, about: dict[str, Any]) -> tuple[list[list[str]], Array, Array]:
    """The ids under their header, the cells as numbers, and which rows have no feature."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        separator = max(",;\t|", key=file.readline().count)
        file.seek(0)
        header, *lines = csv.reader(file, delimiter=separator, skipinitialspace=True)
    rows = {number: row for number, row in enumerate(lines, 2) if any(row)}
    if not rows or any(len(row) != len(header) for row in rows.values()):
        raise ValueError(f"there must be rows, each with the header's {len(header)} fields.")
    mark = decimal_mark(cell for row in list(rows.values())[:200] for cell in row)
    names = [simplified(name) for name in header]
    cells = np.empty((len(rows), len(about["columns"])))
    used = []
    for index, column in enumerate(about["columns"]):
        name = column["name"]
        spellings, wanted = (header, name) if name in header else (names, simplified(name))
        if spellings.count(wanted) != 1:
            raise ValueError(f"the first line must name the column `{name}`, once.")
        used.append(spellings.index(wanted))
        for place, (number, row) in enumerate(rows.items()):
            try:
                cells[place, index] = read_cell(row[used[-1]], column, about["missing"], mark)
            except ValueError:
                raise ValueError(f"row {number}: `{name}` cannot be `{row[used[-1]]}`.") from None
    places = [i for i, name in enumerate(header) if i not in used and names_an_id(name)]
    places = [i for i in places if any(row[i] for row in rows.values())]
    ids = [[header[i] or "id" for i in places] or ["row"]]
    ids += [[row[i] for i in places] or [str(number)] for number, row in rows.items()]
    return ids, cells, np.array([not any(row[i] for i in used) for row in rows.values()])


def read_cell(cell: str, column: dict[str, Any], missing: list[str], mark: str | None) -> float:
    """A number, a category's position, a date's days since 1970, or NaN if it is missing."""
    text = " ".join(unicodedata.normalize("NFKC", cell).split())
    categories = column["categories"]
    if text in categories:
        return categories.index(text)
    plain = text.lower().replace("−", "-")
    if column["unit"]:
        plain = re.sub(r"^\((.*)\)$", r"-\1", re.sub(rf" ?[{column['unit']}] ?", "", plain))
    if column["kind"] == "dash":
        return plain in DASHES
    if {text.lower(), plain} & {"", *map(str.lower, missing)}:
        return np.nan
    if column["kind"] == "category":
        alike = [i for i, it in enumerate(categories) if loose_spelling(it) == loose_spelling(text)]
        return alike[0] if len(alike) == 1 else UNSEEN
    if column["kind"] == "date":
        time = datetime.fromisoformat(text)
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp() / 86_400
    decimal = "." if "." in plain and column["decimal"] == "." else mark or column["decimal"]
    if re.fullmatch(GROUPED[decimal], plain):
        plain = re.sub("[. ']" if decimal == "," else "[, ']", "", plain)
    value = 0.0 if plain in DASHES else float(plain.replace(decimal, "."))
    if not abs(value) <= 1e150:
        raise ValueError
    codes = [float(code) for code in missing if is_number(code) and "," not in code]
    return np.nan if value in codes else value


def softmax(scores: Array, axis: int) -> Array:
    weights = np.exp(scores - scores.max(axis=axis, keepdims=True))
    return weights / weights.sum(axis=axis, keepdims=True)


def hadamard(size: int, dtype: type) -> Array:
    return np.kron([[1, 1], [1, -1]], hadamard(size // 2, dtype)) if size > 1 else np.ones((1, 1))


def real_array(values: Array, name: str) -> Array:
    return np.asarray(values, float)


# Copied in place of any function of the same name.
STAND_INS = (softmax, hadamard, real_array)
