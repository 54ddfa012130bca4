"""Which features each encoding gets, and among which its tuning may choose."""

from dataclasses import dataclass

from qenc_cli.config.data import AdHoc
from qenc_cli.config.encoding_base import EncodingSettings, Moves
from qenc_cli.config.encodings import CircuitFile, FromPython
from qenc_cli.config.models import Tune
from qenc_cli.errors import InputError
from qenc_cli.study.plan.sources import DataSetup, Sources


@dataclass(frozen=True)
class FeaturePlan:
    """`setup` is what an untuned model gets, and `axes` are what tuning tries in its place."""

    setup: DataSetup
    axes: list[Moves]

    def most(self, tune: Tune | None) -> int:
        counts = [move["pca"] for axis in self.axes for move in axis if "pca" in move]
        if tune and tune.pca:
            return min(max(tune.pca), self.setup.most_features)
        is_tuned = tune and tune.covers == "all" and not tune.listed()
        return max(counts) if counts and is_tuned else self.setup.features


def of_encoding(setup: DataSetup, encoding: EncodingSettings, sources: Sources) -> FeaturePlan:
    qubits = setup.budget.max_qubits
    if isinstance(setup.data, AdHoc) or not (qubits or encoding.pca):
        return FeaturePlan(setup, [])
    count = encoding.pca
    encoding = encoding.in_study(qubits)
    sizes: Moves = []
    if isinstance(encoding, CircuitFile | FromPython):
        inputs, width = _shape(encoding)
        count = count or (setup.most_features if encoding.is_linear else inputs)
    else:
        if qubits and not count:
            count = encoding.capacity(qubits, setup.most_features)
            # Each size would train a learned encoding anew.
            sizes = [] if encoding.is_learned else encoding.sizes(qubits, setup.most_features)
        width = encoding.n_qubits(count or 1)
    if not count or (qubits and width > qubits):
        raise InputError(
            f"`{encoding.title}` must fit on the {qubits} `qubits`, but needs {width}."
        )
    what = f"the number of features of `{encoding.title}`"
    sources.require_features(setup, count, what, "Give it fewer.")
    return _plan(setup, count, sizes)


def of_baseline(setup: DataSetup, most: int) -> FeaturePlan:
    """For the baselines beside an encoding that may have `most` features."""
    counts = dict.fromkeys([most, -(-most // 2), -(-most // 4), 1])
    return _plan(setup, most, [{"pca": count} for count in counts if setup.budget.max_qubits])


def _plan(setup: DataSetup, count: int, sizes: Moves) -> FeaturePlan:
    fewest = min([count, *(size["pca"] for size in sizes)])
    is_free = "select" not in setup.pca.model_fields_set and fewest < setup.summary.features
    # A few columns may hold all of the signal, which no number of components shows.
    few = [size | {"select": True} for size in sizes if 1 < size["pca"] < count]
    few.sort(key=lambda size: size["pca"])
    methods: Moves = [{"select": False}, {"select": True}, *few[:1]] if is_free else []
    return FeaturePlan(setup.with_features({"pca": count}), [sizes, methods])


def least_qubits(encoding: EncodingSettings) -> int:
    if isinstance(encoding, CircuitFile | FromPython):
        return _shape(encoding)[1]
    return encoding.n_qubits(encoding.pca or 1)


def _shape(encoding: CircuitFile | FromPython) -> tuple[int, int]:
    """The inputs and qubits of a circuit that is given whole."""
    if isinstance(encoding, FromPython) and getattr(encoding.given, "n_features", None):
        return encoding.given.n_features, encoding.given.circuit.num_qubits
    if isinstance(encoding, CircuitFile):
        from qenc_cli.encodings.circuit_files import read_circuit
        from qenc_cli.encodings.file import feature_inputs

        return len(feature_inputs(encoding)), read_circuit(encoding.file)[0].num_qubits
    circuit = getattr(encoding.given, "circuit", encoding.given)
    return getattr(encoding.given, "n_inputs", circuit.num_parameters), circuit.num_qubits
