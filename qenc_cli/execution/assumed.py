"""The errors that a calibration does not state, and what a device's `typical` puts in their place.

docs/validation.md says where each figure comes from, and holds them to real machines.
"""

from statistics import median
from typing import Any

import numpy as np

from qenc_cli.arrays import Array, stream
from qenc_cli.config.scenarios import Chip

# Half the width of the Lorentzian that best fits one Ramsey run on Fez.
DETUNING_HZ = 16e3
# That run took steps of 1.36 µs, and so cannot tell a larger offset from a smaller one.
LARGEST_DETUNING_HZ = 184e3
# Heron r1's is IBM's measurement on Torino. The others are medians of the snapshots that have any.
FAMILY_ZZ_HZ = {"Heron r1": 7e3, "Heron": 4e3, "Nighthawk": 9.6e3, "fixed couplers": -60e3}
_TUNABLE_FAMILIES = {133: "Heron r1", 120: "Nighthawk"}

Edge = tuple[int, int, float]


def family(facts: dict[str, Any]) -> str:
    """By its gate and its size, which even the oldest stored calibration has."""
    if not any(gate[0] == "cz" for gate in facts["gates"]):
        return "fixed couplers"
    return _TUNABLE_FAMILIES.get(len(facts["qubits"]), "Heron")


def typical_zz(facts: dict[str, Any]) -> float:
    """In hertz: the chip's median if it reports most of its edges, and otherwise its family's."""
    reported = [hertz for _, _, hertz in facts["zz"] if hertz]
    return median(reported) if 2 * len(reported) > len(facts["zz"]) else FAMILY_ZZ_HZ[family(facts)]


def static_zz(facts: dict[str, Any], device: Chip) -> list[Edge]:
    """The coupled pairs that have any ZZ on that device, with its hertz before `noise_scale`."""
    if not device.zz:
        return []
    unreported = typical_zz(facts) if device.zz == "typical" else 0.0
    return [(a, b, hertz or unreported) for a, b, hertz in facts["zz"] if hertz or unreported]


def detuning_quantiles(levels: Array, width: float = DETUNING_HZ) -> Array:
    """The offsets, in hertz, below which these shares (from 0 to 1) of all qubits lie."""
    return width * np.tan((2 * levels - 1) * np.arctan(LARGEST_DETUNING_HZ / width))


def static_detunings(qubits: int, seed: int) -> Array:
    """One offset in hertz for each qubit of a chip, which all circuits of that seed share.

    Example:
        >>> static_detunings(156, seed=0).shape
        (156,)
    """
    return detuning_quantiles(stream(seed, "static detuning").random(qubits))


def assumptions(facts: dict[str, Any], device: Chip) -> dict[str, Any]:
    """For the manifest: what this device takes from other chips' measurements. It may be empty."""
    assumed: dict[str, Any] = {}
    unreported = sum(not hertz for _, _, hertz in facts["zz"])
    if device.zz == "typical" and unreported:
        assumed["zz_khz"] = round(typical_zz(facts) / 1e3, 1)
        assumed["zz_edges"] = [unreported, len(facts["zz"])]
    if device.detuning_khz == "typical":
        assumed["detuning_khz"] = DETUNING_HZ / 1e3
    return assumed
