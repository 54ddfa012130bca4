"""Qiskit's Pauli feature map, of which the Z and ZZ maps are cases."""

from collections.abc import Sequence

from qiskit.circuit.library import pauli_feature_map

from qenc_cli.config.base import Entanglement
from qenc_cli.config.encodings import Pauli, Z
from qenc_cli.encodings.base import Encoding, pairs, scaled
from qenc_cli.engine.program import require_width
from qenc_cli.errors import InputError


def build(settings: Pauli, features: int) -> Encoding:
    return feature_map(settings, features, settings.paulis, settings.entanglement)


def feature_map(
    settings: Z, features: int, paulis: Sequence[str], entanglement: Entanglement
) -> Encoding:
    require_width(features)
    layout: object = entanglement
    widest = features
    if entanglement not in ("linear", "circular", "full"):
        listed = pairs(entanglement, features)
        if listed and max(map(len, paulis)) > 2:
            raise InputError(
                "Pauli strings longer than two need a named `entanglement`, not pairs."
            )
        layout, widest = {1: [(qubit,) for qubit in range(features)], 2: listed}, 1 + bool(listed)
    fitting = [pauli for pauli in paulis if len(pauli) <= widest]
    circuit = pauli_feature_map(features, settings.reps, layout, paulis=fitting)
    if circuit.num_parameters < features:
        raise InputError(
            f"`{settings.title}` must read all {features} features, but its Pauli strings reach "
            f"only {circuit.num_parameters}. Add a one-qubit string, such as Z."
        )
    return Encoding(circuit, scaled(settings.scale))
