"""A chip whose only faults are those that a test names."""

from qenc_cli.execution.calibration import Calibration


def flawless_chip(qubits, zz=0.0, cz_error=0.0, **qubit_facts):
    """A line of qubits, whose gates take no time."""
    qubit = {"t1": 1e9, "t2": 1e9, "zero_as_one": 0, "one_as_zero": 0, "readout_time": 0}
    edges = [[index, index + 1] for index in range(qubits - 1)]
    errors = {"rz": 0.0, "sx": 1e-300, "x": 1e-300}
    gates = [[name, [index], errors[name], 0.0] for name in errors for index in range(qubits)]
    gates += [["cz", pair, cz_error, 0.0] for edge in edges for pair in (edge, edge[::-1])]
    timing = dict.fromkeys(("granularity", "min_length", "pulse_alignment", "acquire_alignment"), 1)
    return Calibration.of(
        {
            "name": "flawless",
            "date": "2026-01-01",
            "timing": {"dt": 4e-9, **timing},
            "qubits": [qubit | qubit_facts] * qubits,
            "gates": gates,
            "zz": [[*edge, zz] for edge in edges],
        }
    )
