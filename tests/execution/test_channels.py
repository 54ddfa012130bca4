"""The coherent and Pauli channels, and which decisions survive which channel.

The last are the theorems of LaRose and Coyle, Robust data encodings for quantum classifiers
(arXiv:2003.01695), for a classifier that reads one qubit, with noise just before that.
"""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import RXGate, RZXGate, RZZGate
from qiskit.quantum_info import PTM, average_gate_fidelity
from qiskit_aer import noise as aer_noise

from qenc_cli.config.base import ConfigError
from qenc_cli.config.study import DEVICE
from qenc_cli.execution import channels
from qenc_cli.execution.observables import ClassIndicators
from qenc_cli.execution.questions import Bloch, Readout, Request
from qenc_cli.execution.standalone import backend_for


@pytest.mark.parametrize(
    ("gate", "rotation"), [("sx", RXGate), ("cz", RZZGate), ("ecr", RZXGate)], ids=str
)
def test_a_wholly_coherent_error_is_qiskits_rotation(gate, rotation):
    turn = rotation(0.2)
    error = 1 - average_gate_fidelity(turn)
    ours = channels.gate_noise(gate, error, [np.eye(4)] * turn.num_qubits, coherent=1)
    np.testing.assert_allclose(ours, PTM(turn).data.real, atol=1e-12)


@pytest.mark.parametrize("coherent", [0, 0.4, 1])
def test_the_coherent_share_leaves_the_calibrated_error(coherent):
    relaxations = [channels.relaxation(0.1, 100, 80), channels.relaxation(0.1, 50, 70)]
    noise = PTM(channels.gate_noise("cz", 0.01, relaxations, coherent))
    assert noise.is_cptp()
    assert 1 - average_gate_fidelity(noise) == pytest.approx(0.01)


def test_the_pauli_channel_equals_aers():
    device = DEVICE.single({"name": "pauli", "p": 0.6, "y_weight": 2, "z_weight": 3})
    theirs = aer_noise.pauli_error([("I", 0.4), ("X", 0.1), ("Y", 0.2), ("Z", 0.3)])
    expected = PTM(theirs.to_quantumchannel()).data
    np.testing.assert_allclose(channels.pauli(device.probabilities), expected, atol=1e-12)
    with pytest.raises(ConfigError, match="must be above 0"):
        DEVICE.single({"name": "pauli", "p": 0.1, "x_weight": 0, "y_weight": 0, "z_weight": 0})


def p_zero(qubits=1, **device):
    """Of the first qubit, for random rows and weights of a dense angle encoding."""
    data = QuantumCircuit(qubits)
    ansatz = QuantumCircuit(qubits)
    x = ParameterVector("x", 2 * qubits)
    for qubit in range(qubits):
        data.ry(x[2 * qubit], qubit)
        data.rz(x[2 * qubit + 1], qubit)
        if qubit:
            ansatz.cx(qubit, 0)
    ansatz.u(*ParameterVector("w", 3), 0)
    question = Readout(data, [ansatz], ClassIndicators("parity", 2), 1)
    rng = np.random.default_rng(0)
    request = Request(question, 7 * rng.random((100, 2 * qubits)), 7 * rng.random((5, 3)))
    return backend_for({"after": "circuit", **device} if device else None, None).run([request])[0][
        ..., 0
    ]


@pytest.mark.parametrize(
    ("device", "qubits", "shrinks_to"),
    [
        pytest.param({"name": "phase_damping", "p": 0.9}, 1, 1, id="dephasing"),
        pytest.param({"name": "depolarizing", "p": 0.9}, 1, 0.1, id="depolarising"),
        pytest.param({"name": "depolarizing", "p": 0.9}, 3, 0.1, id="global depolarising"),
        pytest.param(
            {"name": "depolarizing", "p": 0.2, "after": "gate"}, 1, 0.8**3, id="at every gate"
        ),
        pytest.param({"name": "pauli", "p": 0.72}, 1, 0.04, id="x and y below a half"),
        pytest.param({"name": "pauli", "p": 0.78}, 1, -0.04, id="x and y above a half"),
        pytest.param({"name": "readout", "p": 0.4}, 1, 0.2, id="readout"),
    ],
)
def test_a_margin_only_shrinks_so_every_decision_survives_until_all_flip(
    device, qubits, shrinks_to
):
    margins = p_zero(qubits) - 0.5
    np.testing.assert_allclose(p_zero(qubits, **device) - 0.5, shrinks_to * margins, atol=1e-12)


@pytest.mark.parametrize("p", [0.1, 0.4, 0.6])
def test_amplitude_damping_flips_the_ones_that_are_not_certain_enough(p):
    ideal = p_zero()
    flipped = (p_zero(name="amplitude_damping", p=p) >= 0.5) != (ideal >= 0.5)
    assert flipped.any()
    np.testing.assert_array_equal(flipped, (ideal < 0.5) & (1 - ideal <= 0.5 / (1 - p)))


def test_noise_after_a_wide_circuit_strikes_once():
    data = QuantumCircuit(14)
    data.ry(ParameterVector("x", 1)[0], range(14))
    request = Request(Bloch(data), np.array([[0.7]]))
    noisy = backend_for({"name": "depolarizing", "p": 0.3, "after": "circuit"}, None)
    ideal = backend_for(None, None).run([request])[0]
    np.testing.assert_allclose(noisy.run([request])[0], 0.7 * ideal, atol=1e-12)
