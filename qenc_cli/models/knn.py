"""Nearest neighbours."""

import numpy as np

from qenc_cli.arrays import Array, Arrays
from qenc_cli.config.models import Knn
from qenc_cli.models.base import Decision
from qenc_cli.models.on_features import Examples, OnFeatures, by_votes, squared_distances


class NearestNeighbors(OnFeatures[Knn]):
    def learn(self, settings: Knn, examples: Examples) -> Arrays:
        votes = np.eye(examples.y.max() + 1)[examples.y] * examples.sample_weight[:, None]
        k = np.array(min(settings.neighbors, len(votes)))
        return {"vectors": examples.X, "votes": votes, "k": k}

    def decide(self, fit: Arrays, X: Array) -> Decision:
        """Votes are class-weighted, and ties with the k-th vote too: file order decides nothing."""
        distances = squared_distances(X, fit["vectors"])
        k = int(fit["k"])
        reach = np.partition(distances, k - 1, axis=1)[:, k - 1 : k]
        return by_votes((distances <= reach + 1e-10) @ fit["votes"])


build = NearestNeighbors
