"""Qiskit's Z feature map."""

from qenc_cli.config.encodings import Z
from qenc_cli.encodings.base import Encoding
from qenc_cli.encodings.pauli import feature_map


def build(settings: Z, features: int) -> Encoding:
    return feature_map(settings, features, ["Z"], "none")
