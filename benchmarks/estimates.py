"""`--dry-run` against the run itself, on one core. No cost was calibrated on these shapes."""

from pathlib import Path

import yaml

from benchmarks.memory import write_table
from benchmarks.timing import command, header, row, shown
from qenc_cli.config.loading import load
from qenc_cli.study.preview import preview
from qenc_cli.study.workspace import Options

FACTOR = 2
SHAPES = {
    "QuClassi on 40 qubits": """
        dataset: {name: digits, classes: [2, 5, 8]}
        pca: 40
        encoding: angle
        training: {epochs: 8}
        seeds: 3""",
    "QuClassi on 13 entangled qubits": """
        dataset: breast_cancer
        pca: 13
        encoding: zz
        model: {name: quclassi, style: dual}
        seeds: 3""",
    "2,000,000 rows from a file": """
        dataset: {path: tall.csv, label: label}
        encoding: rotation
        training: {epochs: 1, batch_size: 64}
        baselines: [logistic]
        seeds: 1""",
    "Kernel of 4,000 rows": """
        dataset: {name: mnist, train_size: 4000, test_size: 2000}
        pca: 6
        encoding: iqp
        model: qsvm
        baselines: false
        seeds: 1""",
    "Kernel on 50 qubits": """
        dataset: digits
        pca: 50
        encoding: {name: zz, entanglement: linear, reps: 1, scale: 0.1}
        model: qsvm
        baselines: false
        seeds: 1""",
    "Kernel under a chip's noise": """
        dataset: breast_cancer
        pca: 6
        encoding: [angle, zz]
        model: qsvm
        scenario: [noisy, noisy_dd]
        seeds: 2""",
    "Training under noise": """
        dataset: wine
        pca: 4
        encoding: angle
        model: vqc
        training: {scenario: noisy, epochs: 3}
        scenario: noisy
        seeds: 1""",
    "Tuned kernels": """
        dataset: breast_cancer
        pca: 5
        encoding: [angle, zz]
        model: qsvm
        tune: true
        seeds: 8""",
    "`qcnn` on 8 qubits": """
        dataset: {name: digits, classes: [4, 9]}
        pca: 8
        encoding: angle
        model: qcnn
        seeds: 10""",
    "Learned encodings": """
        dataset: wine
        pca: 6
        encoding: {name: angle, trainable: [true, linear]}
        model: [vqc, qsvm]
        seeds: 4""",
    "Regression": """
        dataset: diabetes
        pca: 7
        encoding: [angle, amplitude]
        model: [vqc, qsvm]
        seeds: 5""",
    "600 small trials, with baselines": """
        dataset: wine
        pca: [2, 3]
        encoding: [rotation, amplitude, z]
        training: {epochs: 3}
        seeds: 100""",
}


def main():
    write_table("tall.csv", rows=2_000_000, features=4, classes=2)
    # So that no shape pays for compiling the kernels.
    command("run", "mnist36", "--set", "seeds=1")
    header("Shape", "Estimated time", "Taken", "Estimated memory", "Peak", f"Within {FACTOR}×")
    misses = []
    for number, (name, text) in enumerate(SHAPES.items()):
        path = Path(f"shape{number}.yaml")
        path.write_text(yaml.safe_dump(yaml.safe_load(text)))
        plan = preview(load(path), Options(jobs=1))
        seconds, megabytes = command("run", path, "--jobs", 1)
        ratios = (plan.seconds / seconds, plan.bytes / 1e6 / megabytes)
        is_within = all(1 / FACTOR <= ratio <= FACTOR for ratio in ratios)
        misses += [] if is_within else [name]
        memory = (f"{plan.bytes / 1e6:,.0f} MB", f"{megabytes:,.0f} MB")
        row(name, shown(plan.seconds), shown(seconds), *memory, "yes" if is_within else "no")
    print(f"\nOff by more than {FACTOR}×: {'; '.join(misses) or 'none'}.")
