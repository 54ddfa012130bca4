"""The models that predict numbers, as scikit-learn regressors."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from qenc_cli.arrays import Array
from qenc_cli.datasets.labels import fit_label_scale, in_label_units, standardised
from qenc_cli.errors import InputError
from qenc_cli.execution.standalone import DeviceLike
from qenc_cli.models.argument_docs import with_argument_docs
from qenc_cli.models.estimators import Estimator
from qenc_cli.models.tasks import LearningTask, Regression


class _Regressor(RegressorMixin, Estimator):
    def _task(self) -> LearningTask:
        return Regression()

    def _fit_labels(self, labels: Array) -> Array:
        try:
            y = labels.astype(float)
        except ValueError as error:
            raise InputError(f"`y` must hold numbers, but does not: {error}.") from None
        if not np.isfinite(y).all():
            raise InputError("`y` must hold finite numbers, but has NaN or infinity.")
        self.label_scale_ = fit_label_scale(y)
        return standardised(self.label_scale_, y)

    def predict(self, X: ArrayLike) -> Array:
        """The numbers, (rows,), in the units of `y`, for features `X`, (rows, features)."""
        scores = self._decide(X)[0]
        return in_label_units(self.label_scale_, scores[:, 0])


@with_argument_docs
class QuantumKernelRegressor(_Regressor):
    """Ridge regression whose kernel compares the rows' encoded states. The ridge is 1 / `C`.

    Args:
        {arguments}

    Example:
        >>> import numpy as np
        >>> from qenc_cli import QuantumKernelRegressor
        >>> X = np.linspace(0, 1, 40)[:, None]
        >>> y = 100 + 30 * np.cos(np.pi * X[:, 0])
        >>> QuantumKernelRegressor("angle", C=1e4).fit(X, y).predict([[0], [1]]).round()
        array([130.,  70.])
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


@with_argument_docs
class VariationalRegressor(_Regressor):
    """A variational regressor: the encoding, a trained ansatz, and a weighted sum of qubits' ⟨Z⟩.

    Training lowers the squared error.

    Args:
        {arguments}

    Example:
        >>> import numpy as np
        >>> from qenc_cli import VariationalRegressor
        >>> X = np.linspace(0, 1, 40)[:, None]
        >>> y = 100 + 30 * np.cos(np.pi * X[:, 0])
        >>> VariationalRegressor("angle").fit(X, y).score(X, y) > 0.99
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
        self.ansatz = ansatz
        self.reps = reps
        self.entanglement = entanglement
        self.readout = readout
        self.reupload = reupload
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.optimizer = optimizer

    @property
    def weights_(self) -> Array:
        """The ansatz's trained angles, (1, weights)."""
        check_is_fitted(self)
        return self.fitted_["history"][-1]
