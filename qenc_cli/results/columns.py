"""The columns of a study's CSV files, but for those of swept options."""

from dataclasses import dataclass

TRIAL = ["dataset", "pca", "encoding", "model"]
CELL = ["scenario", "device", "shots", "split", "samples"]
FEATURES = ["max_features", "n_features", "variance_kept"]
CIRCUIT = [
    "qubits",
    "two_qubit_gates",
    "transpiled_two_qubit_gates",
    "duration_us",
    "circuits_per_row",
]
SIMULATION = ["simulator", "simulation_error"]
HARDWARE = ["job_ids", "calibration", "qpu_seconds"]
COPIES = ["copies_placed", "copy_spread", "copy_spread_by_chance"]
RESOURCES = [
    "qubits",
    "depth",
    "two_qubit_gates",
    "encoding_qubits",
    "encoding_depth",
    "encoding_two_qubit_gates",
    "transpiled_depth",
    "transpiled_two_qubit_gates",
    "duration_us",
    "physical_qubits",
    "dd_pulses",
    "largest_zz_khz",
    "collisions",
    "zero_rows",
    "record",
]


@dataclass(frozen=True)
class TaskColumns:
    """`metrics` are in epochs.csv too, and the first of them stands for the rest."""

    metrics: tuple[str, ...]
    further: tuple[str, ...]

    @property
    def scores(self) -> list[str]:
        return [*self.metrics, *self.further, "changed", "deviation", "p_zero"]

    @property
    def validation(self) -> str:
        return f"validation_{self.metrics[0]}"


OF_CLASSES = TaskColumns(
    ("accuracy", "loss", "entropy"), ("balanced_accuracy", "macro_f1", "roc_auc")
)
OF_NUMBERS = TaskColumns(("r2", "rmse", "mae"), ())
IN_LABEL_UNITS = ("rmse", "mae")


def task_columns(is_regression: bool) -> TaskColumns:
    return OF_NUMBERS if is_regression else OF_CLASSES


TAKEN = {*TRIAL, *CELL, *HARDWARE, *RESOURCES, *FEATURES, *CIRCUIT}
TAKEN |= {*COPIES, *SIMULATION, "seed", "seeds", "splits", "epoch", "trial", "trained_on"}
TAKEN |= {
    "tuned",
    *OF_CLASSES.scores,
    OF_CLASSES.validation,
    *OF_NUMBERS.scores,
    OF_NUMBERS.validation,
}
