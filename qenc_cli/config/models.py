"""Settings for models, their training and their tuning."""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import Field

from qenc_cli.config.base import (
    Added,
    Circuit,
    Count,
    Entanglement,
    Named,
    Penalty,
    Positive,
    Repeats,
    Settings,
    Shots,
    option,
)
from qenc_cli.config.scenarios import SCENARIOS, Copies, Scenario, ScenarioName, Sequence, Twirling

Overlap = Literal["swap", "inverse"]
_LEAST_STEPS = 240
_OVERLAP = "how to measure fidelity: a swap test, or compute–uncompute on half the qubits"
_C = "the inverse strength of regularisation"
_GAMMA = "the RBF width, as a multiple of 1 / (features × their variance)"


class ModelSettings(Named):
    """`qenc_cli.models.<name>.build` makes the model."""

    # Whether the training loop fits it, so that `epochs` and the like bear on it.
    is_trained: ClassVar[bool] = False
    # Whether, as a baseline, its fit differs by seed even on the same rows.
    is_random: ClassVar[bool] = False

    separable: Annotated[bool, Added(2, before=False)] = option(
        False, "leave out every entangling gate, including the encoding's"
    )

    @property
    def entangles(self) -> bool:
        """Whether it adds entangling gates to those of the encoding."""
        return False

    def is_tunable(self, key: str) -> bool:
        return key in type(self).model_fields and key != "reps"


class Trained(ModelSettings):
    is_trained = True


class QuClassi(Trained):
    """Trains one state for each class, and gives a row the class of highest fidelity."""

    style: Literal["single", "dual", "entangled"] = option(
        "dual", "single is RY and RZ; dual adds RYY and RZZ; entangled also CRY and CRZ"
    )
    layers: Repeats = option(1, "how many layers are stacked")
    overlap: Overlap = option("swap", _OVERLAP)

    @property
    def entangles(self) -> bool:
        return self.style != "single"


class AnsatzFile(Settings):
    file: Circuit


class Vqc(Trained):
    """The encoding, a trained ansatz, and a measurement of the class or the number."""

    ansatz: Literal["real_amplitudes", "efficient_su2"] | AnsatzFile = option(
        "efficient_su2", "the trained circuit"
    )
    reps: Repeats = option(2, "the ansatz's repetitions; a file is used as it is")
    entanglement: Entanglement = option("linear", "where the ansatz has CX gates")
    readout: Annotated[
        Literal["linear", "auto", "parity", "first_qubit", "modulo"], Added(2, before="auto")
    ] = option("linear", "how bits become a class; linear is trained, and auto is parity or modulo")
    reupload: bool = option(False, "repeat the encoding before each trained layer")

    @property
    def entangles(self) -> bool:
        return isinstance(self.ansatz, AnsatzFile) or self.entanglement not in ("none", ())

    def keyed_options(self) -> dict[str, Any]:
        # Only its default is new: keys have always held the readout.
        keyed = super().keyed_options()
        return {key: v for key, v in self.options().items() if key in keyed or key == "readout"}


class Qcnn(Trained):
    """A quantum convolutional network: shared gates on pairs, then pooling, in turn."""

    convolution: Literal["su4", "so4"] = option(
        "su4", "su4 is any two-qubit gate, with 3 CX; so4 is any real one, with 2"
    )

    @property
    def entangles(self) -> bool:
        return True


class ClassicalHead(ModelSettings):
    """The classical twin of `trainable: linear`: the same map, with tanh for the circuit."""

    is_trained = True
    is_random = True

    angles: Count = option(4, "how many outputs the map has")
    penalty: Penalty = option("auto", "the strength of weight decay, as for an encoding")


class Svm(ModelSettings):
    """The classical baseline with an RBF kernel: an SVM, or for numbers ridge regression."""

    C: Positive = option(1.0, _C)
    gamma: Positive = option(1.0, _GAMMA)


class Qsvm(ModelSettings):
    """A support vector machine on a quantum kernel; for numbers, ridge regression on it."""

    kernel: Literal["fidelity", "projected", "hilbert_schmidt"] = option(
        "fidelity", "how two states are compared"
    )
    C: Positive = option(1.0, _C)
    gamma: Positive = option(1.0, f"for the projected kernel, {_GAMMA}")
    overlap: Overlap = option("inverse", _OVERLAP)

    def is_tunable(self, key: str) -> bool:
        return super().is_tunable(key) and (key != "gamma" or self.kernel == "projected")


class Logistic(ModelSettings):
    """Logistic regression, or for numbers ridge regression, on each qubit's ⟨X⟩, ⟨Y⟩ and ⟨Z⟩."""

    C: Positive = option(1.0, _C)


class Knn(ModelSettings):
    """Nearest neighbours on each qubit's ⟨X⟩, ⟨Y⟩ and ⟨Z⟩."""

    neighbors: Count = option(5, "how many neighbours vote")


class RandomForest(ModelSettings):
    """A random forest on each qubit's ⟨X⟩, ⟨Y⟩ and ⟨Z⟩."""

    trees: Annotated[int, Field(ge=1, le=10_000)] = option(100, "how many trees")
    is_random = True


class Majority(ModelSettings):
    """The classical baseline that always guesses the commonest class, or the mean."""


class GradientBoosting(ModelSettings):
    """The classical baseline of boosted decision trees."""

    trees: Annotated[int, Field(ge=1, le=10_000)] = option(100, "how many boosting rounds")
    is_random = True


class Mlp(ModelSettings):
    """The classical baseline of a neural network with one hidden layer."""

    is_random = True

    C: Positive = option(1.0, _C)


MODELS: dict[str, type[Settings]] = {
    "quclassi": QuClassi,
    "vqc": Vqc,
    "qcnn": Qcnn,
    "qsvm": Qsvm,
    "logistic": Logistic,
    "knn": Knn,
    "random_forest": RandomForest,
}
BASELINES: dict[str, type[ModelSettings]] = {
    "logistic": Logistic,
    "svm": Svm,
    "knn": Knn,
    "random_forest": RandomForest,
    "gradient_boosting": GradientBoosting,
    "mlp": Mlp,
    "majority": Majority,
    "classical_head": ClassicalHead,
}
RAW = "_raw"
WITHOUT_ENTANGLEMENT = " without entanglement"
CLASSICAL_HEAD = "classical head"
if TYPE_CHECKING:
    BaselineName = str
else:
    BaselineName = Literal[tuple(name + suffix for name in BASELINES for suffix in ("", RAW))]


def classical_head_label(features: int, angles: int) -> str:
    return f"{CLASSICAL_HEAD} ({features} features to {angles} angles)"


class Training(Settings):
    """How weights are fitted. `class_weight` and the options after it apply to every model."""

    epochs: Annotated[int, Field(ge=0, le=100_000)] = option(30, "passes over the training rows")
    learning_rate: Positive = option(0.05, "the step size")
    optimizer: Literal["adam", "sgd", "original", "spsa", "cobyla"] = option(
        "adam", "sgd is plain gradient descent; original is the QuClassi paper's update"
    )
    loss: Literal["log", "linear"] = option(
        "log", "−log F or 1 − F; regression always uses the squared error"
    )
    batch_size: Count | Literal["auto", "full"] = option(
        "auto", "rows in each step; always full on hardware"
    )
    class_weight: Literal["balanced", "none"] = option("balanced", "whether classes count equally")
    scenario: ScenarioName = option("ideal", "where training circuits run")
    shots: Shots | None = option(
        None, "shots in training; by default exact if ideal, else the study's"
    )
    sequence: Sequence = option(
        "XX", "the pulse sequence, if the scenario has dynamical decoupling"
    )
    readout_mitigation: bool = option(False, "correct readout errors, on a device")
    copies: Copies = option(1, "copies of the circuit side by side, on a device")
    twirling: Twirling = option(False, "twirl gates and measurements, on a device")

    @property
    def where(self) -> Scenario:
        """It owes nothing to the study's scenarios, so that adding one retrains nothing."""
        return SCENARIOS[self.scenario](name=self.scenario).changed(
            sequence=self.sequence,
            readout_mitigation=self.readout_mitigation,
            copies=self.copies,
            twirling=self.twirling,
        )

    def batch(self, rows: int) -> int:
        """`auto` is 16, or fewer where that would leave too few steps to converge."""
        if self.batch_size == "auto":
            return max(1, min(16, rows, rows * self.epochs // _LEAST_STEPS))
        return rows if self.batch_size == "full" else min(rows, self.batch_size)


_Candidates = Annotated[tuple[Positive, ...], Field(min_length=1)] | None
_Counts = Annotated[tuple[Repeats, ...], Field(min_length=1)] | None


class Tune(Settings):
    """Settings to try by cross-validation. If you list none, `covers` says what is tried."""

    folds: Annotated[int, Field(ge=2, le=20)] = option(
        3, "how many folds the training rows are cut into"
    )
    budget: Count = option(20, "the most candidates that any model may try")
    shots: Shots = option(10_000, "shots for validation rows, so that choices survive shot noise")
    covers: Annotated[Literal["all", "bandwidth"], Added(2, before="bandwidth")] = option(
        "all",
        "bandwidth tunes scale, C and neighbors; all adds the encoding's options and features",
    )
    trained: Annotated[Literal["fit", "proxy"], Added(2, before="fit")] = option(
        "fit", "fit trains every candidate; proxy judges them by class means, which is quicker"
    )
    pca: Annotated[_Counts, Added(2, before=None)] = option(None, "numbers of features to try")
    select: Annotated[
        Annotated[tuple[bool, ...], Field(min_length=1)] | None, Added(2, before=None)
    ] = option(None, "whether to try selected columns (true), components (false) or both")
    scale: _Candidates = option(None, "bandwidths to try for the encoding")
    reps: _Counts = option(None, "repetitions to try for the encoding")
    C: _Candidates = option(None, "values to try for qsvm, logistic and the baselines")
    gamma: _Candidates = option(None, "values to try for the projected kernel and the baseline SVM")
    neighbors: _Counts = option(None, "values to try for knn")
    layers: _Counts = option(None, "values to try for quclassi")
    learning_rate: _Candidates = option(None, "values to try for quclassi and vqc")

    def uses_proxy(self, model: ModelSettings) -> bool:
        """The proxy sees only the encoding, so it cannot judge the model's own options."""
        is_blind = self.layers or self.learning_rate
        return self.trained == "proxy" and model.is_trained and not is_blind

    def listed(self) -> dict[str, tuple[Any, ...]]:
        return {key: value for key, value in self if isinstance(value, tuple)}
