"""Plain words for models and baselines. A user's own label stays as it is."""

from qenc_cli.config.models import RAW, WITHOUT_ENTANGLEMENT

_MODELS = {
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


def model_phrase(model: str) -> str:
    """As it follows "with": `a kernel SVM`."""
    name, control, _ = model.partition(WITHOUT_ENTANGLEMENT)
    return _MODELS[name] + control if name in _MODELS else model


def model_name(model: str) -> str:
    """As it heads a row: `kernel SVM`."""
    phrase = model_phrase(model)
    return model if phrase == model else phrase.removeprefix("a ").removeprefix("an ")


def baseline_parts(label: str) -> tuple[str, str]:
    """`svm_6` is the model `svm` on `up to 6 features`. A bare name has the encodings' features."""
    model, _, suffix = label.rpartition("_")
    if label.endswith(RAW):
        return model, "all columns"
    if suffix.isdigit():
        return model, "1 feature" if suffix == "1" else f"up to {suffix} features"
    return label, ""


def baseline_name(label: str) -> str:
    model, features = baseline_parts(label)
    return " on ".join(filter(None, [model_name(model), features]))
