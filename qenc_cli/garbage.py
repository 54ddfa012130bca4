"""How often qenc's own processes look for reference cycles."""

import gc


def collect_less_often() -> None:
    """Each full collection walks all of Qiskit and scikit-learn, which took a tenth of a run."""
    gc.set_threshold(20_000)
