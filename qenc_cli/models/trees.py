"""scikit-learn's decision trees, kept as plain arrays: storing them then needs no pickle."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qenc_cli.arrays import Array, Arrays


def as_arrays(estimators: Sequence[Any]) -> Arrays:
    """All trees' nodes in one list. `shares` holds each node's value."""
    trees = [estimator.tree_ for estimator in estimators]
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    children = [np.column_stack([tree.children_left, tree.children_right]) for tree in trees]
    return {
        "roots": roots,
        "children": np.vstack(
            [np.where(c < 0, -1, c + root) for c, root in zip(children, roots, strict=True)]
        ),
        "feature": np.concatenate([tree.feature for tree in trees]),
        "threshold": np.concatenate([tree.threshold for tree in trees]),
        "shares": np.vstack([tree.value[:, 0] for tree in trees]),
    }


def leaf_values(fit: Arrays, X: Array) -> Array:
    """(rows, trees, values)."""
    # scikit-learn's trees compare in single precision.
    X = X.astype(np.float32)
    nodes = np.tile(fit["roots"], (len(X), 1))
    while (is_inner := fit["children"][nodes, 0] >= 0).any():
        inner = nodes[is_inner]
        goes_right = X[np.nonzero(is_inner)[0], fit["feature"][inner]] > fit["threshold"][inner]
        nodes[is_inner] = fit["children"][inner, goes_right.astype(int)]
    return fit["shares"][nodes]
