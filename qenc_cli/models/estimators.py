"""The models as scikit-learn estimators. They fit and predict with the code that studies run."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from qenc_cli.arrays import Array, stream
from qenc_cli.config.encoding_base import EncodingSettings, Scaled
from qenc_cli.config.encodings import ENCODING
from qenc_cli.config.models import Training
from qenc_cli.config.recipe import Recipe
from qenc_cli.config.study import MODEL, TRAINING
from qenc_cli.encodings.base import Encoding
from qenc_cli.engine.program import require_real
from qenc_cli.errors import InputError
from qenc_cli.execution.standalone import DeviceLike, announce, backend_for
from qenc_cli.models.argument_docs import with_argument_docs
from qenc_cli.models.base import Model, TrainingSet
from qenc_cli.models.circuit_grids import allow_circuits_in_grids
from qenc_cli.models.registry import build_model
from qenc_cli.models.tasks import Classification, LearningTask

# With room for the rounding error of a scaler.
_HALF_TURN = np.pi + 1e-6

allow_circuits_in_grids()


def _warn_if_angles_wrap(
    settings: EncodingSettings | None, encoding: Encoding | None, X: Array
) -> None:
    """Rescaling instead would spoil features that are angles already, as in the ad hoc data."""
    if not isinstance(settings, Scaled) or settings.is_linear:
        return
    # The phase is twice the scaled feature. Products of features also grow with their offset.
    span = settings.scale * (X.max(initial=0) - X.min(initial=0))
    if encoding and encoding.input_range is None and span > _HALF_TURN:
        warnings.warn(
            f"`{settings.title}` takes features as angles, and these run from {X.min():.3g} to "
            f"{X.max():.3g}, so they wrap round and may score no better than guessing. Unless they "
            "are meant as angles, scale them to [0, 1] as a study does: "
            "`make_pipeline(MinMaxScaler(clip=True), estimator)`.",
            stacklevel=3,
        )


class Estimator(BaseEstimator, ABC):
    _name: str
    device: DeviceLike
    shots: int | None

    def _recipe(self) -> Recipe:
        options = {
            key: value.item() if isinstance(value, np.generic) else value
            for key, value in self.get_params(deep=False).items()
        }
        encoding = options.pop("encoding")
        scale = options.pop("scale")
        for key in ("device", "shots", "random_state"):
            del options[key]
        if scale is not None:
            if not isinstance(encoding, str | Mapping):
                raise InputError("`scale` needs a named encoding; scale your own in its function.")
            encoding = {
                **({"name": encoding} if isinstance(encoding, str) else encoding),
                "scale": scale,
            }
        training = {key: options.pop(key) for key in Training.model_fields if key in options}
        training["class_weight"] = "balanced" if options.pop("balanced", True) else "none"
        model = MODEL.single({"name": self._name, **options})
        return Recipe(ENCODING.single(encoding), model, TRAINING.single(training))

    @abstractmethod
    def _task(self) -> LearningTask: ...

    @abstractmethod
    def _fit_labels(self, labels: Array) -> Array:
        """Check and note the labels, and return them as models take them."""

    def _model(self) -> Model[Any]:
        return build_model(self.recipe_, self.n_features_in_, self._task())

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to real features `X`, (rows, features), and labels `y`, (rows,). Returns self."""
        require_real(X, "`X`")
        x, labels = validate_data(self, X, y, dtype=np.float64)
        codes = self._fit_labels(labels)
        seed = self.random_state
        self.seed_ = seed if isinstance(seed, int) else int(check_random_state(seed).randint(2**31))
        self.recipe_ = self._recipe()
        model = self._model()
        _warn_if_angles_wrap(self.recipe_.encoding, model.encoding, x)
        backend = backend_for(self.device, self.shots)
        if model.question and not backend.is_exact:
            circuits, passes = model.training_circuits(len(x))
            announce(backend, model.question, len(x), circuits // len(x), passes)
        self.fitted_ = model.fit([TrainingSet(x, codes, self.seed_)], backend)[0]
        return self

    def _decide(self, X: ArrayLike) -> tuple[Array, Array]:
        check_is_fitted(self)
        require_real(X, "`X`")
        x = validate_data(self, X, dtype=np.float64, reset=False)
        model = self._model()
        backend = backend_for(self.device, self.shots)
        request = model.request(self.fitted_, x)
        if backend.is_exact or request is None:
            return model.predict(self.fitted_, x)
        circuits = len(request.right) * len(request.question.experiments)
        announce(backend, request.question, len(x), circuits)
        answer = backend.run([replace(request, rng=stream(self.seed_, "shots"))])[0]
        return model.decode(self.fitted_, answer, backend.shots)


class _Classifier(ClassifierMixin, Estimator):
    def _task(self) -> LearningTask:
        return Classification(len(self.classes_))

    def _fit_labels(self, labels: Array) -> Array:
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("`y` must have at least two classes, but has only one class.")
        return codes

    def predict(self, X: ArrayLike) -> Array:
        """The predicted labels, (rows,), for features `X`, (rows, features)."""
        scores = self._decide(X)[0]
        return self.classes_[self._model().task.predict(scores, stream(self.seed_, "ties"))]

    def predict_proba(self, X: ArrayLike) -> Array:
        """The probabilities of `classes_`, (rows, classes), for features `X`, (rows, features)."""
        return self._decide(X)[1]


class _Trained(_Classifier):
    @property
    def weights_(self) -> Array:
        """The trained circuit's angles: (classes, weights) for QuClassi, else (1, weights)."""
        check_is_fitted(self)
        return self.fitted_["history"][-1]


@with_argument_docs
class QuClassiClassifier(_Trained):
    """QuClassi: it trains a state for each class, and predicts the class of highest fidelity.

    Args:
        {arguments}

    Attributes:
        classes_: The labels that `fit` saw, (classes,), sorted.

    Example:
        >>> from sklearn.datasets import load_iris
        >>> from qenc_cli import QuClassiClassifier
        >>> X, y = load_iris(return_X_y=True)
        >>> classifier = QuClassiClassifier("rotation", epochs=5).fit(X, y)
        >>> classifier.predict_proba(X[:5]).shape
        (5, 3)
    """

    _name = "quclassi"

    def __init__(
        self,
        encoding: Any = "rotation",
        *,
        scale: float | None = None,
        style: str = "dual",
        layers: int = 1,
        epochs: int = 30,
        learning_rate: float = 0.05,
        optimizer: str = "adam",
        loss: str = "log",
        batch_size: int | str = "auto",
        device: DeviceLike = None,
        shots: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.encoding = encoding
        self.scale = scale
        self.device = device
        self.shots = shots
        self.random_state = random_state
        self.style = style
        self.layers = layers
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.optimizer = optimizer
        self.loss = loss


@with_argument_docs
class VariationalClassifier(_Trained):
    """A variational classifier: the encoding, then a trained ansatz, then a measurement.

    Args:
        {arguments}

    Attributes:
        classes_: The labels that `fit` saw, (classes,), sorted.

    Example:
        >>> from sklearn.datasets import load_iris
        >>> from qenc_cli import VariationalClassifier
        >>> X, y = load_iris(return_X_y=True)
        >>> VariationalClassifier("angle", epochs=10).fit(X, y).score(X, y) > 0.9
        True
    """

    _name = "vqc"

    def __init__(
        self,
        encoding: Any = "angle",
        *,
        scale: float | None = None,
        ansatz: Any = "efficient_su2",
        reps: int = 2,
        entanglement: Any = "linear",
        readout: str = "linear",
        reupload: bool = False,
        epochs: int = 30,
        learning_rate: float = 0.05,
        optimizer: str = "adam",
        loss: str = "log",
        batch_size: int | str = "auto",
        balanced: bool = True,
        device: DeviceLike = None,
        shots: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.encoding = encoding
        self.scale = scale
        self.device = device
        self.shots = shots
        self.random_state = random_state
        self.ansatz = ansatz
        self.reps = reps
        self.entanglement = entanglement
        self.readout = readout
        self.reupload = reupload
        self.balanced = balanced
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.optimizer = optimizer
        self.loss = loss


@with_argument_docs
class QuantumKernelClassifier(_Classifier):
    """A support vector machine whose kernel compares the rows' encoded states.

    Args:
        {arguments}

    Attributes:
        classes_: The labels that `fit` saw, (classes,), sorted.

    Example:
        >>> from sklearn.datasets import load_iris
        >>> from qenc_cli import QuantumKernelClassifier
        >>> X, y = load_iris(return_X_y=True)
        >>> classifier = QuantumKernelClassifier("angle", C=10, shots=1000).fit(X, y)
        >>> classifier.predict(X[[0, 50, 100]])
        array([0, 1, 2])
    """

    _name = "qsvm"

    def __init__(
        self,
        encoding: Any = "angle",
        *,
        scale: float | None = None,
        kernel: str = "fidelity",
        C: float = 1.0,
        gamma: float = 1.0,
        balanced: bool = True,
        device: DeviceLike = None,
        shots: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.encoding = encoding
        self.scale = scale
        self.device = device
        self.shots = shots
        self.random_state = random_state
        self.kernel = kernel
        self.C = C
        self.gamma = gamma
        self.balanced = balanced

    def decision_function(self, X: ArrayLike) -> Array:
        """The SVM's scores, (rows, classes), for features `X`, (rows, features).

        For two classes the shape is (rows,), and a positive score means `classes_[1]`.
        """
        scores = self._decide(X)[0]
        return scores[:, 1] if len(self.classes_) == 2 else scores
