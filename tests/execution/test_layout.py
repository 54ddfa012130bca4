"""Where a circuit's graph fits the chip it gets no SWAP, and reordering changes no operator."""

from functools import cache
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
import pytest
import rustworkx
from hardware_studies import HARDWARE, run, small
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import pauli_feature_map, zz_feature_map
from qiskit.quantum_info import Operator
from qiskit.transpiler import generate_preset_pass_manager
from standin_machines import Machine

import qenc_cli
from qenc_cli.config.keys import PLACEMENT
from qenc_cli.config.scenarios import Chip
from qenc_cli.execution.backends.ideal import IDEAL
from qenc_cli.execution.backends.simulated import SimulatedDevice
from qenc_cli.execution.calibration import Calibration, snapshot
from qenc_cli.execution.layout import best_region, expected_errors, regions
from qenc_cli.execution.longest_path import longest_path
from qenc_cli.execution.questions import Bloch, Overlap, Request
from qenc_cli.execution.reordering import reordered
from qenc_cli.execution.scheduling import schedule
from qenc_cli.execution.shapes import Shape

HEAVY_HEX = ["torino", "fez", "marrakesh", "kingston", "aachen", "boston", "pittsburgh", "kyiv"]
CHIPS = [*HEAVY_HEX, "berlin", "miami"]


@cache
def chip(name):
    return Calibration.of(snapshot(f"fake_{name}"))


def entangler(width, pairs):
    circuit = QuantumCircuit(width)
    for qubit, angle in enumerate(ParameterVector("x", width)):
        circuit.ry(angle, qubit)
    for pair in pairs:
        circuit.cz(*pair)
    circuit.ry(0.4, range(width))
    return circuit


def ring(width):
    return [*pairwise(range(width)), (0, width - 1)]


@cache
def linear_kernel(width):
    return Overlap(zz_feature_map(width, reps=1, entanglement="linear"), None, "inverse")


def is_pair(item):
    return len(item.qubits) == 2 and item.name != "barrier"


def gates(question, name, copy=0):
    return schedule(question.experiments[0], chip(name), None, copy).circuit.size(is_pair)


@pytest.mark.parametrize(("width", "expected"), [(4, 12), (17, 64)])
@pytest.mark.parametrize("name", CHIPS)
def test_a_line_gets_its_own_gates_in_constant_depth_and_so_does_a_copy(name, width, expected):
    for copy in range(2):
        circuit = schedule(linear_kernel(width).experiments[0], chip(name), None, copy).circuit
        assert circuit.size(is_pair) == expected
        assert circuit.depth(is_pair) == 8


@pytest.mark.parametrize(("name", "width"), [("torino", 88), ("miami", 120)])
def test_the_longest_line_needs_no_swap(name, width):
    line = best_region(chip(name), Shape.chain(width))
    working = {on for (_, on), (error, _) in chip(name).gates.items() if error < 1}
    assert len(set(line)) == width
    assert working.issuperset(pairwise(line))


def test_a_circuit_longer_than_any_line_is_routed():
    assert gates(Bloch(entangler(16, pairwise(range(16)))), "guadalupe") > 15


@pytest.mark.parametrize("seed", range(30))
def test_the_longest_path_is_as_long_as_an_exhaustive_search_finds(seed):
    graph = rustworkx.undirected_gnm_random_graph(10, 5 + seed % 9, seed)
    edges = tuple(sorted(tuple(sorted(edge)) for edge in graph.edge_list()))
    path = longest_path(edges)
    assert len(set(path)) == len(path) == len(rustworkx.longest_simple_path(graph))
    assert all(graph.has_edge(a, b) for a, b in pairwise(path))


@pytest.mark.parametrize(
    ("name", "width", "pairs"),
    [
        pytest.param("torino", 5, [(3, 0), (0, 4), (1, 4), (2, 1)], id="shuffled line"),
        pytest.param("torino", 4, [(2, 0), (2, 1), (2, 3)], id="star"),
        pytest.param("kyiv", 6, [(2, 0), (2, 1), (2, 3)], id="star and idle qubits"),
        pytest.param("fez", 7, [(0, 1), (0, 2), (0, 3), (3, 4), (4, 5), (4, 6)], id="tree"),
        pytest.param("kingston", 12, ring(12), id="ring of 12"),
        pytest.param("fez", 20, ring(20), id="ring of 20"),
        pytest.param("miami", 4, ring(4), id="square"),
        pytest.param("miami", 5, [(0, 1), (0, 2), (0, 3), (0, 4)], id="cross"),
        pytest.param("berlin", 6, [*ring(6), (1, 4)], id="ladder"),
    ],
)
def test_a_graph_that_the_chip_contains_gets_no_swap_and_the_right_answer(name, width, pairs):
    question = Bloch(entangler(width, pairs))
    assert [gates(question, name, copy) for copy in range(2)] == [len(pairs)] * 2
    request = Request(question, np.random.default_rng(0).random((1, width)))
    silent = SimulatedDevice(Chip(name=f"fake_{name}", noise_scale=0), chip(name))
    np.testing.assert_allclose(silent.run([request])[0], IDEAL.run([request])[0], atol=1e-8)


def test_staggered_pulses_fill_the_waits_of_a_circuit_whose_parts_lie_apart():
    star = [(0, 1), (0, 2), (0, 3)]
    question = Bloch(entangler(8, [*star, *((a + 4, b + 4) for a, b in star)]))
    scheduled = schedule(question.experiments[0], chip("torino"), "staggered")
    assert not chip("torino").target(scheduled.physical).build_coupling_map().is_connected()
    assert scheduled.pulses > 0
    request = Request(question, np.random.default_rng(0).random((1, 8)), sequence="staggered")
    silent = SimulatedDevice(Chip(name="fake_torino", noise_scale=0), chip("torino"))
    np.testing.assert_allclose(silent.run([request])[0], IDEAL.run([request])[0], atol=1e-8)


def test_a_swap_in_the_circuit_costs_no_gate():
    circuit = entangler(3, [(0, 1)])
    circuit.swap(0, 2)
    circuit.cx(2, 0)
    request = Request(Bloch(circuit), np.array([[0.3, 1.1, 2.0]]))
    silent = SimulatedDevice(Chip(name="fake_torino", noise_scale=0), chip("torino"))
    assert gates(request.question, "torino") == 2
    np.testing.assert_allclose(silent.run([request])[0], IDEAL.run([request])[0], atol=1e-8)


@pytest.mark.parametrize("width", [3, 6])
def test_the_line_is_the_best_of_all_lines(width):
    qubits, links = expected_errors(chip("torino"))
    lines = [(qubit,) for qubit in qubits]
    for _ in range(width - 1):
        lines = [(*line, qubit) for line in lines for qubit in links[line[-1]] if qubit not in line]

    def error(line):
        return sum(map(qubits.get, line)) + sum(links[a][b] for a, b in pairwise(line))

    best = best_region(chip("torino"), Shape.chain(width))
    assert error(best) == pytest.approx(min(map(error, lines)))


def test_parts_of_a_line_share_its_qubits():
    shapes = [Shape.chain(4), Shape(4, ()), Shape(4, ((0, 2), (1, 3)))]
    assert len({frozenset(best_region(chip("torino"), shape)) for shape in shapes}) == 1


@pytest.mark.parametrize("pairs", [((0, 1), (1, 2), (2, 3)), ((0, 1), (0, 2), (0, 3))], ids=str)
def test_no_copy_uses_a_broken_coupler(pairs):
    facts = chip("fez").facts
    shape = Shape(4, pairs)
    broken = set(best_region(chip("fez"), shape)[:2])
    changed = [[name, on, 1 if set(on) == broken else e, t] for name, on, e, t in facts["gates"]]
    places = regions(Calibration.of(facts | {"gates": changed}), shape)
    assert len(places) > 10
    assert not any({place[a], place[b]} == broken for place in places for a, b in pairs)


def test_several_routings_beat_the_transpilers_first():
    question = Overlap(zz_feature_map(6, entanglement="circular"), None, "inverse")
    scheduled = schedule(question.experiments[0], chip("torino"), None)
    target = chip("torino").target(scheduled.physical)
    plain = generate_preset_pass_manager(2, target=target, seed_transpiler=0).run(
        question.experiments[0].circuit.measure_all(inplace=False)
    )
    assert scheduled.circuit.size(is_pair) < plain.size(is_pair)


def test_a_graph_that_does_not_fit_gets_a_compact_part_of_a_square_lattice():
    region = best_region(chip("miami"), Shape(4, tuple(combinations(range(4), 2))))
    links = expected_errors(chip("miami"))[1]
    assert sum(b in links[a] for a, b in combinations(region, 2)) == 4


def test_a_line_is_sent_to_hardware_with_its_own_gates(ibm):
    ibm.machines["ibm_quiet"] = Machine("torino")
    config = small(
        scenario=HARDWARE | {"copies": 3, "samples": 2},
        encoding={"name": "zz", "entanglement": "linear", "reps": 1},
        model="qsvm",
        dataset={"name": "iris", "classes": ["setosa", "virginica"], "train_size": 4},
        pca=4,
    )
    run(ibm, config)
    assert {circuit.count_ops()["cz"] for circuit in ibm.jobs[0].circuits} == {3 * 12}


def test_new_rules_of_layout_rescore_the_stored_fits_and_lose_no_record(monkeypatch):
    config = small(scenario=["ideal", "noisy"], device="fake_manila")
    first = qenc_cli.run(config, "study", jobs=1).scores
    written = {path: path.stat().st_mtime_ns for path in Path("study/store").glob("*.npz")}
    monkeypatch.setattr("qenc_cli.study.plan.trials.PLACEMENT", PLACEMENT + 1)
    second = qenc_cli.run(config, "study", jobs=1).scores
    assert second.trial.equals(first.trial)
    assert (second.record != first.record).equals(first.scenario == "noisy")
    assert all(path.stat().st_mtime_ns == time for path, time in written.items())


def test_seeds_take_turns_on_the_layouts_and_encodings_stay_paired():
    device = {"name": "fake_kyiv", "layouts": [1, 3], "detuning_khz": 0}
    keys = {"encoding": ["rotation", "amplitude"], "pca": 4, "shots": "exact", "seeds": 4}
    scenario = {"name": "noisy", "splits": ["test"], "samples": 6}
    results = qenc_cli.run(small(scenario=scenario, device=device, **keys), "study", jobs=1)
    scores = results.scores.pivot(index=["layouts", "seed"], columns="encoding")
    qubits = scores.physical_qubits
    assert qubits.rotation.equals(qubits.amplitude)
    first, second, third, fourth = qubits.rotation[3]
    assert set(qubits.rotation[1]) == {first} == {fourth}
    assert len(set(f"{first} {second} {third}".split())) == 3 * 5
    moved = scores.p_zero.rotation[3] != scores.p_zero.rotation[1]
    assert moved.tolist() == [False, True, True, False]
    assert set(results.resources.physical_qubits) == {first, f"{first}; {second}; {third}"}


def test_a_small_chip_gets_as_many_layouts_as_it_has():
    backend = SimulatedDevice(Chip(name="fake_manila", layouts=9), chip("manila"))
    assert {backend.layout(linear_kernel(4), seed) for seed in range(9)} == {0}


def _random_chains(rng):
    """Staircases of gates that may or may not commute, with some other gates among them."""
    circuit = QuantumCircuit(5)
    angles = iter(ParameterVector("x", 60))
    for _ in range(3):
        usual = rng.choice(["cz", "cx", "rzz", "rxx", "ryy", "crz", "cry", "rzx", "gadget"])
        for pair in pairwise(range(5)):
            a, b = pair[:: rng.choice([1, -1])]
            name = usual if rng.random() < 0.85 else rng.choice(["cx", "rzz", "rxx"])
            if name == "gadget":
                circuit.cx(a, b)
                getattr(circuit, rng.choice(["p", "rx"], p=[0.8, 0.2]))(next(angles), b)
                circuit.cx(a, b)
            else:
                getattr(circuit, name)(*([] if name in ("cz", "cx") else [next(angles)]), a, b)
            if (draw := rng.random()) < 0.3:
                getattr(circuit, rng.choice(["rx", "ry", "rz"]))(next(angles), b)
            elif draw < 0.4:
                getattr(circuit, rng.choice(["h", "x", "s"]))(a)
            elif draw < 0.43:
                circuit.ccx(0, 2, 4)
    return circuit


def _same_operator(first, second, rng):
    values = rng.uniform(-4, 4, first.num_parameters)
    return Operator(first.assign_parameters(values)) == Operator(second.assign_parameters(values))


def test_reordering_keeps_the_operator_of_random_circuits():
    rng = np.random.default_rng(0)
    changed = 0
    for _ in range(80):
        circuit = _random_chains(rng)
        shallower = reordered(circuit)
        changed += shallower is not circuit
        assert dict(shallower.count_ops()) == dict(circuit.count_ops())
        assert _same_operator(circuit, shallower, rng)
    assert changed > 20


@pytest.mark.parametrize("paulis", [["Z", "ZZ"], ["XX"], ["Y", "YY", "ZZ"]], ids="-".join)
@pytest.mark.parametrize("entanglement", ["linear", "reverse_linear", "circular"])
def test_a_pauli_maps_chain_has_the_same_operator_and_a_constant_depth(paulis, entanglement):
    narrow, wide = (pauli_feature_map(n, 2, entanglement, paulis=paulis) for n in (6, 16))
    assert _same_operator(narrow, reordered(narrow), np.random.default_rng(0))
    assert reordered(wide).depth(is_pair) == reordered(narrow).depth(is_pair)
