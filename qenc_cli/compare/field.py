"""The contenders of `qenc compare`, and the protocol that they all run under."""

from typing import Any

from qenc_cli.config.scenarios import chip_class
from qenc_cli.engine.noisy import NARROW_NOISY_QUBITS
from qenc_cli.study.plan.sources import Summary

DEFAULT_QUBITS = 6
# A current chip whose snapshot has static ZZ, so that DD has something to cancel.
DEFAULT_DEVICE = "fake_boston"
NO_DEVICE = "ideal"
# The seeds take turns on them, so that no one set of qubits decides the verdict on noise.
_LAYOUTS = 5
FOLDS = 5
_LEARNED_QUBITS = 4
_PLAIN = ("basis", "rotation", "amplitude", "angle", "z")
_MOST_TRAINING_ROWS = 500
_MOST_TEST_ROWS = 1000
# Past this many rows, a second round of folds would take the run over a minute.
_MOST_ROWS_FOR_TWO_ROUNDS = 400


def contenders(qubits: int, summary: Summary) -> dict[str, Any]:
    field = _wide() if qubits > NARROW_NOISY_QUBITS else _narrow(bool(summary.classes))
    learned = {"name": "rotation", "trainable": "linear", "qubits": min(qubits, _LEARNED_QUBITS)}
    field["encoding"].append(learned | {"label": "learned rotation"})
    return field | {
        "baselines": ["majority", "svm", "svm_raw", "logistic_raw", "gradient_boosting_raw"],
        "tune": {"trained": "proxy"},
    }


def _narrow(has_classes: bool) -> dict[str, Any]:
    chain = {"entanglement": "linear"}
    entangled = [{"name": "zz", **chain}, {"name": "iqp", **chain}, "reupload"]
    quclassi = [{"name": "quclassi", "overlap": "inverse"}] if has_classes else []
    return {
        "encoding": [*_PLAIN, *entangled],
        "model": ["qsvm", *quclassi, "vqc"],
        "training": {"epochs": 15, "learning_rate": 0.1, "batch_size": 32},
    }


def _wide() -> dict[str, Any]:
    """Shallow enough to simulate under noise at any width, which a trained circuit is not."""
    shallow = {"entanglement": "pairwise", "reps": 1}
    return {
        "encoding": [*_PLAIN, {"name": "zz", **shallow}, {"name": "iqp", **shallow}],
        "model": {"name": "qsvm", "kernel": ["fidelity", "projected"]},
    }


def scenarios(device: str) -> dict[str, Any]:
    """All on the same seeds and rows."""
    entries = [{"name": "ideal"}]
    if device != NO_DEVICE:
        # The verdict is reached with DD, and so is checked with it.
        twice = {"name": "noisy_twice", "sequence": "XX"}
        entries += [{"name": "noisy"}, {"name": "noisy_dd"}, twice]
    simulated = {"name": device, "layouts": _LAYOUTS} if chip_class(device) else device
    return {
        "scenario": [entry | {"splits": ["test"]} for entry in entries],
        **({} if device == NO_DEVICE else {"device": simulated}),
        "shots": 10_000,
    }


def _is_subsampled(summary: Summary) -> bool:
    return sum(summary.train) > _most(_MOST_TRAINING_ROWS, summary)


def _most(rows: int, summary: Summary) -> int:
    return max(rows, 4 * len(summary.classes))


def seeds(summary: Summary) -> int:
    """Fits on samples of a large file differ a lot, so it takes more of them to rule any out."""
    is_small = summary.drawn_from <= _MOST_ROWS_FOR_TWO_ROUNDS
    return 2 * FOLDS if is_small or _is_subsampled(summary) else FOLDS


def splitting(summary: Summary) -> dict[str, int]:
    """The `dataset` keys that say which rows train and test, from a split into `FOLDS`."""
    keys = {}
    test_rows = sum(summary.test)
    if not summary.fixed_test:
        keys["folds"] = seeds(summary) if _is_subsampled(summary) else FOLDS
        test_rows = summary.drawn_from // keys["folds"]
    if _is_subsampled(summary):
        keys["train_size"] = _most(_MOST_TRAINING_ROWS, summary)
    if test_rows > (most := _most(_MOST_TEST_ROWS, summary)):
        keys["test_size"] = most
    return keys
