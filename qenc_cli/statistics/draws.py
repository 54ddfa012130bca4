"""Seeded draws of how far a set of scores may be off, all together."""

from functools import lru_cache

import numpy as np

from qenc_cli.arrays import Array, stream

DRAWS = 4000


@lru_cache(16)
def _normal_draws(sides: int, block: int) -> Array:
    half = stream(block, "score errors").standard_normal((sides, DRAWS // 2), np.float32)
    # Mirrored draws have a mean of exactly 0, so a clear winner is corrected by exactly nothing.
    return np.hstack([half, -half])


def error_draws(covariance: Array, block: int = 0) -> Array:
    """Normal draws of shape (sides, DRAWS). Those of different blocks are independent."""
    eigenvalues, eigenvectors = np.linalg.eigh(covariance)
    # The symmetric root, since the eigenvectors' signs differ between linear algebra libraries.
    root = eigenvectors * np.sqrt(eigenvalues.clip(min=0)) @ eigenvectors.T
    return root.astype(np.float32) @ _normal_draws(len(root), block)
