"""An encoding from Python has no contents to hash, and so is known by what it does."""

import hashlib

import numpy as np

from qenc_cli import encodings
from qenc_cli.arrays import stream
from qenc_cli.config.encoding_base import EncodingSettings
from qenc_cli.datasets.table import Table
from qenc_cli.engine.program import MAX_QUBITS, compiled
from qenc_cli.engine.structured.gates import Gates
from qenc_cli.store.records import digest
from qenc_cli.study.plan.sources import DataSetup


def fingerprint(table: Table, setup: DataSetup, settings: EncodingSettings, seed: int) -> str:
    """Of its gates, and of the values that it gives a seed's rows."""
    X = setup.prepared(table, seed).x
    encoding = encodings.build(settings, X["train"].shape[1])
    fitted = encoding.fit(X["train"], setup.scaling.keeps_scale)
    values = encoding.values(np.vstack(list(X.values())), fitted)
    circuit = encoding.circuit
    probe = stream(0, "probe").random((2, circuit.num_parameters))
    is_dense = circuit.num_qubits <= MAX_QUBITS
    effect = compiled(circuit).states(probe) if is_dense else Gates(circuit).numbers(probe)
    numbers = np.concatenate([values.ravel(), effect.view(float).ravel()])
    gates = [
        [item.name, *(circuit.find_bit(q).index for q in item.qubits)] for item in circuit.data
    ]
    return digest(gates, hashlib.sha256(np.rint(numbers * 1e8).astype(np.int64)).hexdigest())
