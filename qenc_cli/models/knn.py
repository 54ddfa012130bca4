"""Nearest neighbours."""

import numpy as np

from qenc_cli.arrays import Array, Arrays
from qenc_cli.config.models import Knn
from qenc_cli.models.base import Decision
from qenc_cli.models.heads import as_decision
from qenc_cli.models.on_features import Examples, OnFeatures, by_votes, squared_distances


class NearestNeighbors(OnFeatures[Knn]):
    def learn(self, settings: Knn, examples: Examples) -> Arrays:
        votes = self.task.targets(examples.y) * examples.sample_weight[:, None]
        k = np.array(min(settings.neighbors, len(votes)))
        return {"vectors": examples.X, "votes": votes, "k": k}

    def decide(self, fit: Arrays, X: Array) -> Decision:
        """Votes are class-weighted."""
        return by_votes(_are_neighbors(fit, X) @ fit["votes"])


class NeighborsMean(NearestNeighbors):
    def decide(self, fit: Arrays, X: Array) -> Decision:
        are_neighbors = _are_neighbors(fit, X)
        return as_decision(are_neighbors @ fit["votes"] / are_neighbors.sum(axis=1, keepdims=True))


def _are_neighbors(fit: Arrays, X: Array) -> Array:
    """Ties with the k-th count too, so that file order decides nothing."""
    distances = squared_distances(X, fit["vectors"])
    k = int(fit["k"])
    reach = np.partition(distances, k - 1, axis=1)[:, k - 1 : k]
    return distances <= reach + 1e-10


build = NearestNeighbors
build_regressor = NeighborsMean
