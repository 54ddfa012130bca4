"""Array types, and the seeded random streams that every layer draws from."""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]


def stream(seed: int, *purpose: object) -> np.random.Generator:
    """A generator that depends on the seed and its purpose alone, never on what else is drawn."""
    salt = hashlib.sha256("/".join(map(str, purpose)).encode()).digest()[:8]
    return np.random.default_rng([seed, int.from_bytes(salt)])


def seed_of(rng: np.random.Generator) -> int:
    """The seed of a `stream`, or of the one that it was spawned from."""
    sequence: Any = rng.bit_generator.seed_seq
    entropy = sequence.entropy
    return entropy if isinstance(entropy, int) else int(entropy[0])


def class_by_class(array: Array) -> Array:
    """With the last axis first, in memory too: NumPy is slow to reduce a short, contiguous axis."""
    return np.ascontiguousarray(array.transpose(-1, *range(array.ndim - 1)))


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    """For keeping one dictionary of arrays inside another."""
    return {prefix + name: array for name, array in arrays.items()}


def unprefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}
