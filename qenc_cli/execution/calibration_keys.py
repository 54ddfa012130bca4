"""The digest of a calibration, apart from the rest so that finding it needs no Qiskit."""

from typing import Any

from qenc_cli.store.records import digest

# These set the price of a shot, and change no simulated score.
_UNKEYED = ("between_shots",)


def calibration_key(facts: dict[str, Any] | None) -> str:
    """What the keys of simulated scores rest on."""
    return digest(facts and {name: fact for name, fact in facts.items() if name not in _UNKEYED})
