"""The columns of a study's CSV files, but for those of swept options."""

TRIAL = ["dataset", "pca", "encoding", "model"]
CELL = ["scenario", "device", "shots", "split", "samples"]
METRICS = ["accuracy", "loss", "entropy"]
SCORES = ["balanced_accuracy", "macro_f1", "roc_auc", "changed", "deviation", "p_zero"]
TUNING = ["tuned", "validation_accuracy"]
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
TAKEN = {*TRIAL, *CELL, *METRICS, *SCORES, *TUNING, *HARDWARE, *RESOURCES, *FEATURES, *CIRCUIT}
TAKEN |= {*COPIES, *SIMULATION, "seed", "seeds", "splits", "epoch", "trial", "trained_on"}
