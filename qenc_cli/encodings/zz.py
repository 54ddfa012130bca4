"""Qiskit's ZZ feature map."""

from qenc_cli.config.encodings import ZZ
from qenc_cli.encodings.base import Encoding
from qenc_cli.encodings.pauli import feature_map


def build(settings: ZZ, features: int) -> Encoding:
    return feature_map(settings, features, ["Z", "ZZ"], settings.entanglement)
