"""A circuit file loads to the states that it describes, or is refused with the cause."""

from pathlib import Path

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm3, qpy, transpile
from qiskit.circuit import Parameter, ParameterVector, library
from qiskit.quantum_info import Operator, Statevector
from qiskit.transpiler import CouplingMap
from random_circuits import GATES, random_circuit

from qenc_cli import InputError, statevectors
from qenc_cli.config.base import CircuitSource
from qenc_cli.config.encodings import ENCODING
from qenc_cli.encodings.circuit_files import read_circuit
from qenc_cli.version import FORMAT

CASES = Path(__file__).parents[1] / "cases" / "circuits"
HEADER = 'OPENQASM 3.0; include "stdgates.inc"; input float a; input float b;\n'
BASIS = ["rz", "sx", "x", "cz"]
ARITHMETIC = [
    lambda a, b: a,
    lambda a, b: 0.7,
    lambda a, b: 1 - a,
    lambda a, b: a / 3 + 2 * b,
    lambda a, b: 2 * (np.pi - a) * (np.pi - b),
    lambda a, b: 1 / (b + 5) - a * b,
]


def written(body):
    path = Path("written.qasm")
    path.write_text(HEADER + body)
    return path


def exported(circuit, suffix):
    path = Path(f"exported.{suffix}")
    if suffix == "qasm":
        path.write_text(qasm3.dumps(circuit))
    else:
        with path.open("wb") as file:
            qpy.dump(circuit, file)
    return path


def read(path, legacy=False):
    return read_circuit(CircuitSource(path, path.read_bytes(), 1 if legacy else FORMAT))


def assert_same_states(path, circuit, inputs=None):
    """Up to the global phase, which Qiskit does not export to OpenQASM."""
    inputs = list(circuit.parameters if inputs is None else inputs)
    X = np.random.default_rng(0).random((2, len(inputs)))
    states = statevectors({"file": path, "scale": 1}, X)
    for state, row in zip(states, X, strict=True):
        bound = circuit.assign_parameters(dict(zip(inputs, row, strict=True)), strict=False)
        expected = Statevector(bound).data
        assert abs(np.vdot(expected, state[: len(expected)])) == pytest.approx(1, abs=1e-9)


def from_gates(qubits, *gates):
    circuit = QuantumCircuit(qubits)
    for name, *arguments in gates:
        getattr(circuit, name)(*arguments)
    return circuit


A, B = ParameterVector("x", 2)
PRODUCT = [("h", [0, 1]), ("cx", 0, 1), ("p", (np.pi - A) * (np.pi - B), 1), ("cx", 0, 1)]
EXPECTED = {
    "gate_args.qasm": from_gates(1, ("rz", B, 0), ("ry", A, 0)),
    "gate_args_inline.qasm": from_gates(1, ("rz", B, 0), ("ry", A, 0)),
    "product_in_gate.qasm": from_gates(2, *PRODUCT),
    "array_input.qasm": from_gates(2, ("ry", A, 0), ("ry", B, 1)),
    "physical.qasm": from_gates(2, ("ry", A, 0), ("ry", B, 1), ("cz", 0, 1)),
    "transpiled.qpy": from_gates(2, ("h", [0, 1]), ("rz", A, 0), ("rz", B, 1)),
}


@pytest.mark.parametrize("name", EXPECTED)
def test_a_file_gives_the_states_that_it_describes(name):
    assert read(CASES / name)[0].num_qubits == EXPECTED[name].num_qubits
    assert_same_states(CASES / name, EXPECTED[name])


@pytest.mark.parametrize(
    ("body", "angle"),
    [
        pytest.param("gate g(v, u) t { ry(1 - v*u/2) t; } g(3, a*b) q;", 1 - 1.5 * A * B, id="int"),
        pytest.param("gate g(u, v) t { ry(1/u + v) t; } g(2, a+b) q;", 0.5 + A + B, id="inverse"),
        pytest.param("gate g(b, c, a) t { ry(b - a*b) t; } g(a, 0, b) q;", A - B * A, id="unused"),
        pytest.param("gate g(u, v) t { ry(u*v) t; } inv @ g(a, b) q;", -A * B, id="inverted"),
        pytest.param(
            "gate g(u, v) t { ry(u*v) t; } gate f(z, y) t { g(z*z, 1 - y) t; } f(a, b) q;",
            A * A * (1 - B),
            id="nested",
        ),
        pytest.param("ry(4/2*a + 1.0/2*b) q;", 2 * A + B / 2, id="exact division"),
    ],
)
def test_arithmetic_in_and_around_custom_gates(body, angle):
    assert_same_states(written(f"qubit q; {body}"), from_gates(1, ("ry", angle, 0)))


def test_numbered_names_bind_by_number_from_both_formats():
    inputs = [Parameter(f"x{index}") for index in range(12)]
    circuit = QuantumCircuit(3)
    for index, parameter in enumerate(inputs):
        (circuit.rz if index // 3 % 2 else circuit.ry)(parameter, index % 3)
    for path in (CASES / "loose_names.qasm", exported(circuit, "qpy")):
        assert_same_states(path, circuit, inputs)


def test_other_names_bind_in_the_order_declared():
    path = written("input float x10; input float c; input float x2; qubit q; ry(x2) q; rx(c) q;")
    inputs = ParameterVector("x", 5)
    assert_same_states(path, from_gates(1, ("ry", inputs[2], 0), ("rx", inputs[3], 0)), inputs)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        pytest.param("half.qasm", "input `a` has no effect on line 6.*`1.0/2`", id="half"),
        pytest.param("ry(b + 1/2*a) q;", "input `a` has no effect", id="half in a sum"),
        pytest.param("ry(3/2*a) q;", "`3/2` divides integers, which gives 1", id="three halves"),
        pytest.param("pow(1/2) @ x q;", "`1/2` divides integers", id="half a power"),
        pytest.param("gate g(u) t { ry(1/2*u) t; }", "`u` has no effect", id="half in a gate"),
        pytest.param("gate g(u) t { ry(u) t; } g(a, b) q;", "must get 1", id="extra argument"),
        pytest.param("input array[float, 2] v; ry(v[2]) q;", "from 0 to 1", id="past an array"),
        pytest.param(
            "qubit[1000] r; h r; h q;", "at most 1000 qubits, but uses 1001", id="too wide"
        ),
        pytest.param("no_inputs.qasm", "bound already.*qasm3.dump", id="no inputs"),
        pytest.param("version2.qasm", "OpenQASM 2.*bound already.*qasm3.dump", id="version 2"),
    ],
)
def test_a_refusal_names_the_cause(case, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(CASES / case if case.endswith(".qasm") else written(f"qubit q; {case}"))
    assert "pca" not in str(refusal.value)


def test_pca_is_advised_only_where_there_are_features_to_spare():
    for features in (1, 3):
        with pytest.raises(InputError, match=f"2 inputs for {features}") as refusal:
            statevectors({"file": CASES / "gate_args.qasm"}, np.zeros((1, features)))
        assert ("pca" in str(refusal.value)) == (features == 3)


def test_a_name_beside_a_file_points_to_label():
    path = CASES / "gate_args.qasm"
    with pytest.raises(InputError, match="`label: rotation`"):
        ENCODING.single({"file": path, "name": "rotation"})
    assert ENCODING.single({"file": path, "name": "file"}).title == "gate_args"


def test_a_file_that_the_importer_reads_rightly_keeps_its_gates_and_idle_qubits():
    path = written("gate g(u, v) t { ry(2*u) t; rz(pi - v/2) t; } qubit[3] q; g(a, b) q[1];")
    circuits = [read(path, legacy)[0].assign_parameters([0.3, 0.8]) for legacy in (False, True)]
    assert circuits[0].num_qubits == 3
    assert circuits[0] == circuits[1]
    assert circuits[0].decompose() == circuits[1].decompose()


def test_legacy_reading_keeps_the_old_bindings():
    swapped = read(CASES / "gate_args.qasm", legacy=True)[0].assign_parameters([0.3, 0.8])
    assert Operator(swapped).equiv(from_gates(1, ("rz", 0.3, 0), ("ry", 0.8, 0)))
    loose = read(CASES / "loose_names.qasm", legacy=True)[0]
    on_second_qubit = [item.params[0].index for item in loose if item.qubits[0] == loose.qubits[1]]
    assert on_second_qubit == [1, 6, 9, 2]
    assert read(CASES / "half.qasm", legacy=True)[1] == 2


@pytest.mark.parametrize("level", range(4), ids="optimization level {}".format)
def test_a_routed_circuit_acts_as_it_did_before_it_was_transpiled(level):
    circuit = library.real_amplitudes(4, reps=1, entanglement="full")
    routed = transpile(
        circuit.measure_all(inplace=False),
        coupling_map=CouplingMap.from_line(40),
        basis_gates=BASIS,
        initial_layout=[33, 30, 34, 31],
        optimization_level=level,
        seed_transpiler=0,
    )
    assert routed.layout.final_index_layout() != [33, 30, 34, 31]
    loaded = read(exported(routed, "qpy"))[0]
    assert loaded.num_qubits == 5
    row = np.random.default_rng(0).random(8)
    block = Operator(loaded.assign_parameters(row)).data[:16, :16]
    assert Operator(block).equiv(circuit.assign_parameters(row))


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("suffix", ["qasm", "qpy"])
@pytest.mark.parametrize("qubits", [2, 5], ids="{} qubits".format)
@pytest.mark.parametrize(
    "name",
    [
        *("RealAmplitudes", "EfficientSU2", "ZZFeatureMap", "PauliFeatureMap"),
        *("real_amplitudes", "efficient_su2", "zz_feature_map", "pauli_feature_map"),
    ],
)
def test_qiskits_library_loads_as_exported_and_as_transpiled(name, qubits, suffix):
    circuit = getattr(library, name)(qubits, reps=2)
    for version in (circuit, transpile(circuit, basis_gates=BASIS, seed_transpiler=0)):
        assert_same_states(exported(version, suffix), circuit)


@pytest.mark.parametrize("arguments", [(B, A), (2 * A, B)], ids=["reordered", "computed"])
def test_an_export_that_applies_a_gates_arguments_twice_is_refused(arguments):
    inner = from_gates(1, ("ry", Parameter("a"), 0), ("rz", Parameter("b"), 0))
    circuit = from_gates(1, ("append", inner.to_gate(), [0])).assign_parameters(arguments)
    with pytest.raises(InputError, match="applies twice"):
        read(exported(circuit, "qasm"))
    assert_same_states(exported(circuit, "qpy"), circuit)
    assert_same_states(exported(circuit.decompose(), "qasm"), circuit)


def nested_circuit(rng, qubits, parameters, depth):
    """Custom gates within custom gates, a few of them called with expressions."""

    def angle():
        first, second = rng.integers(len(parameters), size=2)
        return ARITHMETIC[rng.integers(len(ARITHMETIC))](parameters[first], parameters[second])

    circuit = QuantumCircuit(qubits, name=f"custom{rng.integers(1 << 30)}")
    for index, parameter in enumerate(parameters):
        circuit.ry(parameter, index % qubits)
    templates = [gate for gate in GATES if 0 < gate.num_qubits <= qubits]
    for _ in range(4):
        if depth and rng.random() < 0.4:
            inner = nested_circuit(rng, int(rng.integers(1, qubits + 1)), parameters, depth - 1)
            is_bound = rng.random() < 0.03
            gate = inner.to_gate({p: p * angle() for p in parameters} if is_bound else None)
        else:
            template = templates[rng.integers(len(templates))]
            gate = template.base_class(*[angle() for _ in template.params])
        circuit.append(gate, rng.permutation(qubits)[: gate.num_qubits].tolist())
    return circuit


@pytest.mark.parametrize("suffix", ["qasm", "qpy"])
def test_whatever_qiskit_exports_loads_to_the_same_states_or_is_refused(suffix):
    refused = []
    for seed in range(30):
        inputs = ParameterVector("x", 11 if seed % 5 == 0 else 3)
        circuit = nested_circuit(np.random.default_rng(seed), 3, list(inputs), depth=2)
        if seed % 10 == 1:
            # These have functions and powers in their angles, and matrices as gates.
            circuit.compose(random_circuit(seed, 3, 6, inputs), inplace=True)
        path = exported(circuit, suffix)
        try:
            assert_same_states(path, circuit)
        except InputError as error:
            refused.append(f"{seed}: {error}")
    assert len(refused) <= 8, "\n".join(refused)
