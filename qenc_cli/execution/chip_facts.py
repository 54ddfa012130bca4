"""What is needed of a calibration before Qiskit is imported: its key, and a default."""

from typing import Any

from qenc_cli.store.records import digest

# Most machines' wait between shots, in seconds.
USUAL_REP_DELAY = 250e-6
# These set the price of a shot, and change no simulated score.
_UNKEYED = ("between_shots",)


def calibration_key(facts: dict[str, Any] | None) -> str:
    """What the keys of simulated scores rest on."""
    return digest(facts and {name: fact for name, fact in facts.items() if name not in _UNKEYED})
