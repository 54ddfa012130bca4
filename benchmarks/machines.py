"""qenc's noise model beside measurements on real IBM machines: the tables of docs/validation.md.

`make validation` prints them, and draws that page's figure. Nothing here is timed.
"""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from qiskit.circuit import ParameterVector, QuantumCircuit
from scipy.optimize import minimize_scalar

from qenc_cli.arrays import stream
from qenc_cli.config.scenarios import Chip
from qenc_cli.engine.noisy import NoisyProgram
from qenc_cli.execution import assumed, observables
from qenc_cli.execution.noise import with_chip_noise
from qenc_cli.execution.observables import PauliZ
from qenc_cli.execution.questions import Experiment, Overlap, Request
from qenc_cli.execution.scheduling import schedule_on
from qenc_cli.execution.standalone import backend_for
from qenc_cli.report.plots import saving, style

MEASURED = Path(__file__).resolve().parent / "measured"
FIGURE = MEASURED.parents[1] / "docs/validation.png"
OVERLAP_SEEDS = 5
RAMSEY_SEEDS = 40
RAMSEY_QUBITS = 10
BARE = {"detuning_khz": 0, "zz": True}


@cache
def self_overlap(qubits):
    """Metriq's circuit: a ZZ map on a line, and its inverse."""
    x = ParameterVector("x", qubits)
    circuit = QuantumCircuit(qubits)
    for qubit in range(qubits):
        circuit.h(qubit)
        circuit.rz(x[qubit], qubit)
    for low in (*range(0, qubits - 1, 2), *range(1, qubits - 1, 2)):
        circuit.cx(low, low + 1)
        circuit.rz((np.pi - x[low]) * (np.pi - x[low + 1]), low + 1)
        circuit.cx(low, low + 1)
    return Overlap(circuit, None, "inverse")


@cache
def predicted_overlap(machine, qubits, is_bare):
    x = 2 * np.pi * np.random.RandomState(0).random_sample((1, qubits))
    backend = backend_for(
        {"name": machine.replace("ibm", "fake"), **(BARE if is_bare else {})}, None
    )
    seeds = range(1 if is_bare else OVERLAP_SEEDS)
    requests = [Request(self_overlap(qubits), x, x, rng=stream(seed)) for seed in seeds]
    return float(np.mean(backend.run(requests)))


def overlaps():
    rows = pd.read_csv(MEASURED / "overlap.csv")
    for column in ("default", "bare"):
        rows[column] = [
            predicted_overlap(row.backend, row.qubits, column == "bare")
            for row in rows.itertuples()
        ]
        # A measured zero has an infinite ratio, which a median can take.
        with np.errstate(divide="ignore"):
            rows[f"{column}_ratio"] = np.log(rows.p_zero) / np.log(rows[column])
    return rows


def fitted_detuning():
    """The Lorentzian's half width, in hertz, by least squares on the first run alone.

    It fits the ratio of |⟨X⟩| without DD to that with it. T2, readout and the two-qubit part of ZZ
    cancel there, which leaves the cosine of each qubit's own phase.
    """
    first = pd.read_csv(MEASURED / "ramsey.csv").query("run == 1")
    ratios = (first.without_dd / first.with_dd).to_numpy()
    seconds = 1e-6 * first.idle_us.to_numpy()[:, None, None]
    neighbours = np.array([1, *[2] * (RAMSEY_QUBITS - 2), 1])[:, None]
    levels = (np.arange(4000) + 0.5) / 4000

    def misfit(width):
        hertz = assumed.detuning_quantiles(levels, width)
        hertz = hertz + neighbours * assumed.FAMILY_ZZ_HZ["Heron"] / 2
        kept = abs(np.cos(2 * np.pi * hertz * seconds)).mean(axis=(1, 2))
        return ((kept - ratios / ratios[0]) ** 2).sum()

    return minimize_scalar(misfit, bounds=(1e3, 1e5), method="bounded").x


def ramsey_regions(calibration):
    """The runs do not name their qubits, so every fifth one stands in, between two neighbours."""
    for qubit in range(0, len(calibration.facts["qubits"]), 5):
        edges = [edge[:2] for edge in calibration.facts["zz"] if qubit in edge[:2]]
        working = [edge for edge in edges if calibration.gates["cz", tuple(edge)][0] < 1]
        if len(working) >= 2:
            yield qubit, tuple(sorted({*working[0], *working[1]}))


def predicted_ramsey(idle_us, sequence):
    """The mean |⟨X⟩| on Fez: by default, and by the bare calibration."""
    device = Chip(name="fake_fez")
    calibration = backend_for(device.name, None).calibration
    circuit = QuantumCircuit(3)
    circuit.h(circuit.qubits)
    circuit.barrier()
    circuit.delay(round(1e-6 * idle_us / calibration.facts["timing"]["dt"]), circuit.qubits)
    circuit.barrier()
    circuit.h(circuit.qubits)
    experiment = Experiment(circuit, [], [], range(3), PauliZ())
    nothing = np.empty((1, 0))
    default = []
    bare = []
    for qubit, region in ramsey_regions(calibration):
        scheduled = schedule_on(experiment, calibration, sequence, region)
        x = observables.table(PauliZ(), 3)[[scheduled.measured_on_chip.index(qubit)]]
        for chip, seeds, values in ((device, RAMSEY_SEEDS, default), (device.bare(), 1, bare)):
            noisy = with_chip_noise(scheduled, calibration, chip)
            # Each seed's offsets are one row of parameters.
            program = NoisyProgram(noisy.circuit, noisy.measured, noisy.shared)
            offsets = np.concatenate([noisy.draws(seed) for seed in range(seeds)])
            values.append(program.expectations(offsets, nothing, x, np.empty(0)))
    return np.abs(default).mean(), np.abs(bare).mean()


def ramsey():
    rows = pd.read_csv(MEASURED / "ramsey.csv")
    rows[["plain", "bare_plain"]] = [predicted_ramsey(idle_us, None) for idle_us in rows.idle_us]
    rows[["pulsed", "bare_pulsed"]] = list(map(predicted_ramsey, rows.idle_us, rows.sequence))
    return rows


def table(header, rows):
    for cells in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, cells))} |")
    print()


def print_overlaps(rows):
    parts = dict(iter(rows.groupby("backend")))
    parts |= {"2 to 10 qubits": rows[rows.qubits <= 10], "12 to 50 qubits": rows[rows.qubits > 10]}
    header = ["Runs", "Median ratio", "Range", "Mean error of P(0)", "Bare: ratio", "Bare: error"]
    table(
        header,
        [
            [
                f"{name} ({len(part)})",
                f"{part.default_ratio.median():.2f}",
                f"{part.default_ratio.min():.2f} to "
                f"{part.query('p_zero > 0').default_ratio.max():.2f}",
                f"{(part.p_zero - part.default).abs().mean():.3f}",
                f"{part.bare_ratio.median():.2f}",
                f"{(part.p_zero - part.bare).abs().mean():.3f}",
            ]
            for name, part in (parts | {"All": rows}).items()
        ],
    )
    print(f"{(rows.default_ratio <= 2).sum()} of {len(rows)} ratios are at most 2.\n")
    table(
        ["Qubits", *rows.backend.unique()],
        [
            [
                qubits,
                *(
                    f"{' and '.join(f'{p:.3f}' for p in runs.p_zero)} / {runs.default.iloc[0]:.3f}"
                    for _, runs in of_width.groupby("backend")
                ),
            ]
            for qubits, of_width in rows.groupby("qubits")
        ],
    )


def print_ramsey(rows):
    header = ["Idle, µs", "No DD", "With DD", "Gain", "Predicted ÷ measured", "Bare gain"]
    for _, run in rows.groupby("run"):
        table(
            header,
            [
                [
                    f"{row.idle_us:g}",
                    f"{row.without_dd:.3f} / {row.plain:.3f}",
                    f"{row.with_dd:.3f} / {row.pulsed:.3f}",
                    f"{row.with_dd - row.without_dd:.3f} / {row.pulsed - row.plain:.3f}",
                    f"{(row.pulsed - row.plain) / (row.with_dd - row.without_dd):.2f}",
                    f"{row.bare_pulsed - row.bare_plain:.3f}",
                ]
                for row in run[run.idle_us > 0].itertuples()
            ],
        )


def draw(overlap_rows, ramsey_rows):
    with saving.styled():
        figure = Figure((style.WIDTH, 4.6), layout="constrained")
        axes = figure.subplots(2, 3, sharey=True)
        blue, orange = style.COLOURS[:2]
        for plot, (name, rows) in zip(
            axes[:, :2].flat, overlap_rows.groupby("backend"), strict=True
        ):
            plot.plot(rows.qubits, rows.p_zero, "o", color=blue, label="measured")
            plot.plot(rows.qubits, rows.default, color=blue, label="predicted")
            plot.set(title=f"Overlap on {name}", xlabel="Qubits", ylabel="P(0)")
        for plot, (run, rows) in zip(axes[:, 2], ramsey_rows.groupby("run"), strict=True):
            plot.plot(rows.idle_us, rows.with_dd, "s", color=orange, label=rows.sequence.iloc[0])
            plot.plot(rows.idle_us, rows.pulsed, color=orange)
            plot.plot(rows.idle_us, rows.without_dd, "o", color=blue, label="no DD")
            plot.plot(rows.idle_us, rows.plain, color=blue)
            title = f"Ramsey run {run}, {'fitted' if run == 1 else 'not fitted'}"
            plot.set(title=title, xlabel="Idle time (µs)", ylabel="Mean |⟨X⟩|")
            plot.legend(loc="lower left")
        axes[0, 0].legend(loc="lower left")
        figure.savefig(FIGURE, dpi=130)


def main():
    fitted = fitted_detuning() / 1e3
    print(f"The first run fits {fitted:.1f} kHz. qenc uses {assumed.DETUNING_HZ / 1e3:g} kHz.\n")
    ramsey_rows = ramsey()
    print_ramsey(ramsey_rows)
    overlap_rows = overlaps()
    print_overlaps(overlap_rows)
    draw(overlap_rows, ramsey_rows)


if __name__ == "__main__":
    main()
