"""Classical classifiers on a feature vector, each a `fit` to plain arrays and a `decide`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from qenc_cli.arrays import Array, Arrays
from qenc_cli.engine.machine import chunks
from qenc_cli.models import svm

Decision = tuple[Array, Array]
# Up to here a Gram matrix from BLAS is quicker than libsvm's own kernel, and small enough.
_MOST_FOR_GRAM = 4000
_MOST_ITERATIONS = 500
# Newton's method is not slowed by unscaled features, but factors a matrix of weights by weights.
_MOST_WEIGHTS_FOR_NEWTON = 2000
# Ten times scikit-learn's tolerance.
_MOST_GRADIENT = 1e-3


class Examples(NamedTuple):
    x: Array
    y: Array
    importance: Array
    seed: int
    # Calibrated probabilities cost extra fits, which cross-validation can do without.
    calibrate: bool = True


def _squared_distances(a: Array, b: Array) -> Array:
    a, b = a - b.mean(axis=0), b - b.mean(axis=0)
    return ((a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T).clip(0)


def rbf_width(x: Array) -> float:
    """scikit-learn's `gamma="scale"`."""
    return float(1 / (x.shape[1] * x.var())) if x.var() > 1e-20 else 1.0


def rbf_kernel(a: Array, b: Array, gamma: float | Array) -> Array:
    return np.exp(-gamma * _squared_distances(a, b))


def _fit_rbf(settings: Any, given: Examples) -> Arrays:
    x, gamma = given.x, settings.gamma * rbf_width(given.x)
    rest = (given.y, given.importance, settings.C, given.calibrate)
    if len(x) <= _MOST_FOR_GRAM:
        machine = svm.fit(rbf_kernel(x, x, gamma), *rest)
    else:
        machine = svm.fit(x, *rest, kernel="rbf", gamma=gamma)
    return machine | {"vectors": x[machine["support"]], "gamma": np.array(gamma)}


def _decide_rbf(fit: Arrays, x: Array) -> Decision:
    return svm.decide(fit, rbf_kernel(x, fit["vectors"], fit["gamma"]))


def _fit_logistic(settings: Any, given: Examples) -> Arrays:
    from sklearn.linear_model import LogisticRegression

    # C multiplies the loss, as weights do; scikit-learn is retiring the argument of that name.
    importance = settings.C * given.importance
    is_small = given.x.shape[1] * (given.y.max() + 1) <= _MOST_WEIGHTS_FOR_NEWTON
    for model in (
        LogisticRegression(max_iter=_MOST_ITERATIONS),
        LogisticRegression(solver="newton-cholesky", max_iter=_MOST_ITERATIONS)
        if is_small
        else LogisticRegression(max_iter=10 * _MOST_ITERATIONS),
    ):
        model.fit(given.x, given.y, importance)
        weights = np.column_stack([model.coef_, model.intercept_])
        fit = {"weights": np.vstack([0 * weights, weights]) if len(weights) == 1 else weights}
        if model.n_iter_.max() < model.max_iter and _is_at_minimum(model, given, importance):
            return fit
    return fit | {"unconverged": np.array(True)}


def _is_at_minimum(model: Any, given: Examples, importance: Array) -> bool:
    """A solver may also give up early, which scikit-learn tells only by a warning."""
    errors = model.predict_proba(given.x) - (given.y[:, None] == model.classes_)
    errors = importance[:, None] * errors[:, -len(model.coef_) :]
    slopes = (errors.T @ given.x + model.coef_) / abs(given.x).max(axis=0).clip(1)
    gradient = np.column_stack([slopes, errors.sum(axis=0)]) / importance.sum()
    return bool(abs(gradient).max() <= _MOST_GRADIENT)


def _decide_logistic(fit: Arrays, x: Array) -> Decision:
    scores = x @ fit["weights"][:, :-1].T + fit["weights"][:, -1]
    return scores, softmax(scores, axis=1)


def _by_votes(votes: Array) -> Decision:
    # Half a vote for each class, or one unanimous mistake would cost an infinite loss.
    return votes, (votes + 0.5) / (votes + 0.5).sum(axis=1, keepdims=True)


def _fit_knn(settings: Any, given: Examples) -> Arrays:
    votes = np.eye(given.y.max() + 1)[given.y] * given.importance[:, None]
    return {"vectors": given.x, "votes": votes, "k": np.array(min(settings.neighbors, len(votes)))}


def _decide_knn(fit: Arrays, x: Array) -> Decision:
    """Votes are class-weighted, and ties with the k-th vote too: file order decides nothing."""
    distances, k = _squared_distances(x, fit["vectors"]), int(fit["k"])
    reach = np.partition(distances, k - 1, axis=1)[:, k - 1 : k]
    votes = (distances <= reach + 1e-10) @ fit["votes"]
    return _by_votes(votes)


def _fit_forest(settings: Any, given: Examples) -> Arrays:
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(settings.trees, random_state=given.seed)
    forest.fit(given.x, given.y, given.importance)
    trees = [estimator.tree_ for estimator in forest.estimators_]
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    children = [np.column_stack([t.children_left, t.children_right]) for t in trees]
    return {
        "roots": roots,
        "children": np.vstack(
            [np.where(c < 0, -1, c + r) for c, r in zip(children, roots, strict=True)]
        ),
        "feature": np.concatenate([tree.feature for tree in trees]),
        "threshold": np.concatenate([tree.threshold for tree in trees]),
        "shares": np.vstack([tree.value[:, 0] for tree in trees]),
    }


def _decide_forest(fit: Arrays, x: Array) -> Decision:
    # scikit-learn's trees compare in single precision.
    x, nodes = x.astype(np.float32), np.tile(fit["roots"], (len(x), 1))
    while (inner := fit["children"][nodes, 0] >= 0).any():
        at, rows = nodes[inner], np.nonzero(inner)[0]
        right = x[rows, fit["feature"][at]] > fit["threshold"][at]
        nodes[inner] = fit["children"][at, right.astype(int)]
    votes = fit["shares"][nodes].sum(axis=1)
    return _by_votes(votes)


def _fit_majority(_: Any, given: Examples) -> Arrays:
    return {"shares": np.bincount(given.y) / len(given.y)}


def _decide_majority(fit: Arrays, x: Array) -> Decision:
    always = np.eye(len(fit["shares"]))[fit["shares"].argmax()]
    return np.tile(always, (len(x), 1)), np.tile(fit["shares"], (len(x), 1))


class Head(NamedTuple):
    fit: Callable[[Any, Examples], Arrays]
    decide_block: Callable[[Arrays, Array], Decision]

    def decide(self, fit: Arrays, x: Array) -> Decision:
        row_bytes = 32 * max(len(fit.get("vectors", ())), 8 * len(fit.get("roots", ())), 1)
        blocks = [self.decide_block(fit, x[rows]) for rows in chunks(len(x), row_bytes)]
        scores, probabilities = map(np.concatenate, zip(*blocks, strict=True))
        return scores, probabilities


HEADS = {
    "svm": Head(_fit_rbf, _decide_rbf),
    "qsvm": Head(_fit_rbf, _decide_rbf),
    "logistic": Head(_fit_logistic, _decide_logistic),
    "knn": Head(_fit_knn, _decide_knn),
    "random_forest": Head(_fit_forest, _decide_forest),
    "majority": Head(_fit_majority, _decide_majority),
}
