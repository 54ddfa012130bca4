"""Plain words for models and baselines. A user's own label stays as it is."""

from collections.abc import Mapping
from dataclasses import dataclass

from qenc_cli.config.models import RAW, WITHOUT_ENTANGLEMENT

_CLASSIFIERS = {
    "quclassi": "QuClassi",
    "vqc": "a variational classifier",
    "qcnn": "a quantum convolutional network",
    "qsvm": "a kernel SVM",
    "logistic": "logistic regression",
    "knn": "nearest neighbours",
    "random_forest": "a random forest",
    "svm": "an RBF SVM",
    "gradient_boosting": "gradient boosting",
    "mlp": "a neural network",
    "majority": "guessing the commonest class",
}
_REGRESSORS = _CLASSIFIERS | {
    "vqc": "a variational regressor",
    "qsvm": "kernel ridge regression",
    "logistic": "ridge regression",
    "svm": "RBF ridge regression",
    "majority": "guessing the mean",
}


@dataclass(frozen=True)
class Names:
    phrases: Mapping[str, str]

    def phrase(self, model: str) -> str:
        """As it follows "with": `a kernel SVM`."""
        name, control, _ = model.partition(WITHOUT_ENTANGLEMENT)
        return self.phrases[name] + control if name in self.phrases else model

    def model(self, model: str) -> str:
        """As it heads a row: `kernel SVM`."""
        phrase = self.phrase(model)
        return model if phrase == model else phrase.removeprefix("a ").removeprefix("an ")

    def baseline(self, label: str) -> str:
        model, features = baseline_parts(label)
        return " on ".join(filter(None, [self.model(model), features]))


CLASSIFIERS = Names(_CLASSIFIERS)


def names_of(is_regression: bool) -> Names:
    return Names(_REGRESSORS) if is_regression else CLASSIFIERS


def baseline_parts(label: str) -> tuple[str, str]:
    """`svm_6` is the model `svm` on `up to 6 features`. A bare name has the encodings' features."""
    model, _, suffix = label.rpartition("_")
    if label.endswith(RAW):
        return model, "all columns"
    if suffix.isdigit():
        return model, "1 feature" if suffix == "1" else f"up to {suffix} features"
    return label, ""
