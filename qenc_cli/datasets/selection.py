"""Choosing columns by what they say about the labels."""

import numpy as np

from qenc_cli.arrays import Array

# A column's square counts too, for a class that lies on both sides of another, but counts less.
_SQUARE = 0.5
_MOST_CELLS = 4_000_000


def forward_selection(X: Array, y: Array, count: int, are_classes: bool = True) -> list[int]:
    """Columns of `X`, best first. Each explains most of what those before it leave unexplained."""
    step = -(-X.size // _MOST_CELLS)
    X = X[::step] - X.mean(axis=0)
    y = y[::step]
    if are_classes:
        targets = (y[:, None] == np.unique(y)).astype(float)
        # Each class counts alike, whatever its size.
        residual = (targets - targets.mean(axis=0)) / np.sqrt(targets.sum(axis=0).clip(1))
    else:
        residual = (y - y.mean())[:, None] / (np.sqrt(len(y)) * y.std() or 1)
    terms = np.hstack([X, X**2 - (X**2).mean(axis=0)])
    least_norm = 1e-8 * (terms**2).sum(axis=0) + 1e-300
    chosen: list[int] = []
    for _ in range(min(count, X.shape[1])):
        norms = (terms**2).sum(axis=0)
        gains = ((terms.T @ residual) ** 2).sum(axis=1) / np.maximum(norms, least_norm)
        linear, square = (gains * (norms > least_norm)).reshape(2, -1)
        scores = linear + _SQUARE * square
        scores[chosen] = -1
        chosen.append(int(scores.round(12).argmax()))
        for term in (chosen[-1], chosen[-1] + X.shape[1]):
            if (norm := terms[:, term] @ terms[:, term]) > least_norm[term]:
                direction = terms[:, term] / np.sqrt(norm)
                terms -= np.outer(direction, direction @ terms)
                residual -= np.outer(direction, direction @ residual)
    return chosen
