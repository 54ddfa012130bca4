"""The estimators share most of their arguments, so each argument is described once, here."""

import inspect
import textwrap
from typing import TypeVar

_Class = TypeVar("_Class", bound=type)
_ARGUMENTS = {
    "encoding": "A name, a mapping as in a config, an `Encoding`, or a Qiskit circuit whose "
    "parameters are the features. `fit` scales the features into the encoding's input range. "
    "`z`, `zz`, `pauli` and plain circuits have no such range, so scale their features first.",
    "scale": "The bandwidth of a named encoding. None keeps the encoding's own.",
    "style": "The gates of a trained layer: `single`, `dual` or `entangled`.",
    "layers": "How many trained layers prepare each class's state.",
    "ansatz": "`efficient_su2`, `real_amplitudes`, or `{'file': path}` for OpenQASM 3 or QPY.",
    "reps": "How many times the ansatz's layer is repeated.",
    "entanglement": "The ansatz's pairs of qubits: a pattern such as `linear`, or a list of pairs.",
    "readout": "How measurements become predictions. `linear` trains a scale on each qubit's ⟨Z⟩, "
    "and `first_qubit` reads one qubit. A classifier also takes `parity`, `modulo` and `auto`.",
    "reupload": "Whether the encoding is repeated before each trained layer.",
    "kernel": "`fidelity`, `projected` or `hilbert_schmidt`.",
    "C": "The inverse strength of regularisation. A larger value fits the training rows closer.",
    "gamma": "The projected kernel's RBF coefficient, in units of 1 / (features × their variance).",
    "epochs": "How many passes training makes over the rows.",
    "learning_rate": "The optimiser's step size.",
    "optimizer": "`adam`, `sgd`, `original`, `spsa` or `cobyla`.",
    "loss": "`log` for −log F or `linear` for 1 − F, where F is the right class's fidelity or "
    "probability.",
    "batch_size": "The rows in each step: a number, `full`, or `auto` for at most 16.",
    "balanced": "Whether each class counts equally in training, however many rows it has.",
    "device": "The simulated noise for both training and prediction: a snapshot such as "
    "`fake_torino`, or a channel such as `{'name': 'depolarizing', 'p': 0.01}`. None is ideal.",
    "shots": "How many times each circuit is measured. None gives exact probabilities.",
    "random_state": "Seeds the starting weights, the batches, the shots and the breaking of ties.",
}


def with_argument_docs(estimator: _Class) -> _Class:
    """Replace `{arguments}` in the class's docstring by a description of each of its arguments."""
    entries = [
        textwrap.fill(f"{name}: {_ARGUMENTS[name]}", 92, subsequent_indent="    ")
        for name in inspect.signature(estimator).parameters
    ]
    text = textwrap.indent("\n".join(entries), "    ").lstrip()
    # `python -OO` leaves no docstring.
    estimator.__doc__ = inspect.cleandoc(estimator.__doc__ or "").replace("{arguments}", text)
    return estimator
