"""Qiskit's Pauli feature map, of which the Z and ZZ maps are cases."""

from collections.abc import Sequence

from qiskit.circuit.library import pauli_feature_map

from qenc_cli.config.base import Entanglement
from qenc_cli.config.encodings import Pauli, Z
from qenc_cli.encodings.base import Encoding, pairs, require_width, scaled
from qenc_cli.errors import InputError


def build(settings: Pauli, features: int) -> Encoding:
    return feature_map(settings, features, settings.paulis, settings.entanglement)


def feature_map(
    settings: Z, features: int, paulis: Sequence[str], entanglement: Entanglement
) -> Encoding:
    longest = max(map(len, paulis))
    require_width(features, entanglement if longest > 1 else "none")
    only_pairs = entanglement == "pairwise" or not isinstance(entanglement, str)
    if entanglement and only_pairs and longest > 2:
        raise InputError(
            f"With an `entanglement` of pairs, Pauli strings must have at most 2 letters, but one "
            f"has {longest}. Use `linear`, `reverse_linear`, `circular`, `sca` or `full`."
        )
    layout: object = entanglement
    widest = features
    if entanglement == "none" or not isinstance(entanglement, str):
        listed = pairs(entanglement, features)
        layout = {1: [(qubit,) for qubit in range(features)], 2: listed}
        widest = 2 if listed else 1
    fitting = [pauli for pauli in paulis if len(pauli) <= widest]
    circuit = pauli_feature_map(features, settings.reps, layout, paulis=fitting)
    if circuit.num_parameters < features:
        raise InputError(
            f"`{settings.title}` must read all {features} features, but its Pauli strings reach "
            f"only {circuit.num_parameters}. Add a one-qubit string, such as Z."
        )
    return Encoding(circuit, scaled(settings.scale))
