import math
import pickle
import subprocess
import sys
from functools import partial

import numpy as np
import pennylane as qml
import pytest
from qiskit.quantum_info import Statevector
from scipy.stats import unitary_group

import qenc_cli
from qenc_cli import Encoding, InputError, statevectors
from qenc_cli.encodings.pennylane_tracing import _QISKIT_NAMES

X = np.random.default_rng(0).uniform(-3, 3, (8, 3))
WEIGHTS = np.random.default_rng(1).random((1, 3, 3))
UNITARY = unitary_group.rvs(2, random_state=0)


def pennylane_states(function, rows, wires=None):
    @qml.qnode(qml.device("default.qubit", wires=wires))
    def state(x):
        function(x)
        return qml.state()

    return np.array([state(row) for row in rows])


def hand_written(x):
    qml.Hadamard(2)
    qml.AngleEmbedding(np.tanh(x[:2]), wires=[1, 0], rotation="Y")
    for wire, value in enumerate(x):
        qml.RX(value**2 / len(x), wire)
    qml.CRot(x[0] * x[2], 0.3, qml.math.cos(x[-1]), wires=[2, 0])
    qml.adjoint(qml.S)(1)
    qml.ctrl(qml.RY, control=[0, 1], control_values=[0, 1])(x[1], wires=2)
    qml.ctrl(qml.RX, control=[2, 0])(x[0], wires=1)
    qml.ctrl(qml.RZ, control=[1, 2], control_values=[0, 0])(x[2], wires=0)
    qml.PauliRot(x[0] - x[1], "XYZ", wires=[1, 2, 0])
    qml.QubitUnitary(UNITARY, wires=1)
    qml.StronglyEntanglingLayers(WEIGHTS, wires=range(3))
    qml.Barrier()
    qml.GlobalPhase(x[2])


def every_gate(x):
    qml.AngleEmbedding(x, range(3))
    for index, name in enumerate(_QISKIT_NAMES):
        gate = getattr(qml, name)
        wires = np.roll([0, 2, 1], index)[: gate.num_wires].tolist()
        gate(*[x[index % 3]] * gate.num_params, wires=wires)


def named_wires(x):
    qml.RY(x[0], "b")
    qml.CRX(x[1] + x[2], ["b", 7])
    qml.RX(x[2], "a")


def of_scalars(x):
    qml.RY(math.sin(x[0]) if x[1] > 0 else x[2], 0)
    qml.RX(max(x[1], 0), 1)


@pytest.mark.parametrize(
    "function",
    [
        pytest.param(partial(qml.AngleEmbedding, wires=[2, 0, 1]), id="AngleEmbedding"),
        pytest.param(partial(qml.IQPEmbedding, wires=range(3), n_repeats=2), id="IQPEmbedding"),
        pytest.param(
            partial(qml.AmplitudeEmbedding, wires=[1, 0], pad_with=0.5), id="AmplitudeEmbedding"
        ),
        pytest.param(
            partial(qml.QAOAEmbedding, weights=WEIGHTS[0, :2].reshape(1, 6), wires=range(3)),
            id="QAOAEmbedding",
        ),
        pytest.param(lambda x: qml.AngleEmbedding(x / np.linalg.norm(x), range(3)), id="norm"),
        hand_written,
        every_gate,
        named_wires,
        of_scalars,
    ],
)
def test_states_are_pennylanes(function):
    encoding = Encoding.from_pennylane(function, 3)
    expected = pennylane_states(function, X)
    np.testing.assert_allclose(statevectors(encoding, X), expected, rtol=0, atol=1e-10)
    bound = encoding.circuit.assign_parameters(encoding.values(X[:1])[0])
    np.testing.assert_allclose(Statevector(bound).data, expected[0], rtol=0, atol=1e-10)


def test_wires_come_from_the_argument_the_device_or_the_features():
    order = ["a", "idle", 7, "b"]
    expected = pennylane_states(named_wires, X, order)
    node = qml.QNode(named_wires, qml.device("default.qubit", wires=order))
    for given, wires in ((named_wires, order), (node, None)):
        encoding = pickle.loads(pickle.dumps(Encoding.from_pennylane(given, 3, wires=wires)))
        np.testing.assert_allclose(statevectors(encoding, X), expected, atol=1e-10)
    assert repr(Encoding.from_pennylane(qml.AngleEmbedding, 3)) == (
        "Encoding('AngleEmbedding', 3 qubits)"
    )
    with pytest.raises(InputError, match="must list each wire"):
        Encoding.from_pennylane(named_wires, 3, wires=3)


def test_amplitudes_may_be_sparse_negative_or_all_zero():
    encoding = Encoding.from_pennylane(partial(qml.AmplitudeEmbedding, normalize=True), 4)
    rows = [[0, 0, -2, 0], [3, 0, 0, -4], [0, 0, 0, 0]]
    expected = [[0, 0, -1, 0], [0.6, 0, 0, -0.8], [1, 0, 0, 0]]
    for copies in (1, 3):
        np.testing.assert_allclose(
            statevectors(encoding, rows * copies), expected * copies, atol=1e-10
        )


@pytest.mark.parametrize(
    "function",
    [
        hand_written,
        pytest.param(partial(qml.IQPEmbedding, wires=range(3)), id="IQPEmbedding"),
        pytest.param(partial(qml.AmplitudeEmbedding, wires=[0, 1], pad_with=0), id="amplitudes"),
        pytest.param(lambda x: [qml.RX(x[i], i) for i in range(x.shape[0])], id="by its shape"),
    ],
)
def test_thousands_of_rows_take_a_few_calls(function):
    calls = []
    encoding = Encoding.from_pennylane(lambda x: calls.append(function(x)), 3)
    calls.clear()
    encoding.values(np.random.default_rng(0).random((3000, 3)))
    assert len(calls) <= 6


def test_fixed_angles_are_no_parameters_but_rare_ones_are():
    def function(x):
        qml.RY(0.4, 0)
        qml.RX(np.maximum(x[0] - 50, 0), 0)

    encoding = Encoding.from_pennylane(function, 1)
    assert encoding.values(np.array([[1.0], [52.0]])).tolist() == [[0], [2]]


def test_rows_are_not_mixed_where_only_the_data_would_mix_them():
    def function(x):
        qml.AngleEmbedding(x / max(50, x.max()), range(3))

    rows = np.vstack([X, [100, 0, 0]])
    actual = statevectors(Encoding.from_pennylane(function, 3), rows)
    np.testing.assert_allclose(actual, pennylane_states(function, rows), atol=1e-10)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        pytest.param(qml.BasisEmbedding, "must not depend on the values", id="BasisEmbedding"),
        pytest.param(lambda x: qml.RX(x[0], int(x[1] > 0)), "`rx` on wires", id="wires"),
        pytest.param(lambda x: qml.BitFlip(0.1, 0), "none for `BitFlip`", id="channel"),
        pytest.param(lambda x: qml.measure(0), "unitary gates", id="measurement"),
        pytest.param(lambda x: qml.RX(np.random.rand(), 0), "same angles", id="random"),
        pytest.param(lambda x: qml.RX(1, 0), "must depend on the row", id="constant"),
        pytest.param(lambda x: qml.RX(x, 0), "makes a batch", id="row as a batch"),
        pytest.param(lambda x: qml.RX(x[5], 0), "IndexError", id="too few features"),
        pytest.param(qml.RX(1, 0), "a template's class", id="an instance"),
    ],
)
def test_refusals(function, message):
    with pytest.raises(InputError, match=message):
        Encoding.from_pennylane(function, 3)


def test_faults_that_only_the_data_shows_are_refused_then():
    def function(x):
        qml.RY(np.log(x[0]), 0)
        if x[0] > 50:
            qml.X(0)

    encoding = Encoding.from_pennylane(function, 1)
    for rows, message in (([[60]], "gate 2 is `x`"), ([[-1]], "finite"), ([[1, 2]], "pca: 1")):
        with pytest.raises(InputError, match=message):
            statevectors(encoding, rows * 9)


def test_a_noisy_study_agrees_with_aer_and_gives_the_function_its_features():
    def function(x):
        qml.IQPEmbedding(x, wires=range(2))
        qml.RY(x[0] * x[1], 0)
        qml.GlobalPhase(x[0])

    config = {
        "dataset": {"name": "iris", "classes": ["setosa", "virginica"], "train_size": 6},
        "qubits": 2,
        "encoding": Encoding.from_pennylane(function, 2, input_range=(0, 2)),
        "model": "qsvm",
        "scenario": {"name": "noisy", "splits": ["test"], "samples": 4},
        "device": "fake_manila",
        "shots": "exact",
        "seeds": 1,
        "baselines": False,
    }
    ours, aer = (qenc_cli.run(config | {"engine": e}, e, jobs=1) for e in ("auto", "aer"))
    assert ours.scores.n_features.tolist() == [2]
    assert 1e-3 < ours.scores.deviation.item() < 0.2
    assert ours.scores.deviation.item() == pytest.approx(aer.scores.deviation.item(), abs=1e-6)


def test_pennylane_is_optional():
    code = (
        "import sys; sys.modules['pennylane'] = None; from qenc_cli import Encoding; "
        "Encoding.from_pennylane(print, 1)"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "InputError: PennyLane must be installed" in result.stderr
