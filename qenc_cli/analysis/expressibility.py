"""How evenly a circuit's states cover the Hilbert space (Sim et al., arXiv:1905.10876)."""

import numpy as np

from qenc_cli.arrays import Array, stream
from qenc_cli.encodings.resolve import EncodingLike, input_count, require_fixed, resolve
from qenc_cli.engine.pure import Simulator, paired_fidelities, simulator
from qenc_cli.errors import InputError

BINS = 75
PAIRS = 5000
FEATURES = 4


def haar_logs(size: int, bins: int = BINS) -> Array:
    """The log of each bin's share of Haar fidelities; the shares themselves underflow."""
    with np.errstate(divide="ignore"):
        above = float(size - 1) * np.log(np.linspace(1, 0, bins + 1))
    return above[:-1] + np.log(-np.expm1(np.diff(above)))


def fidelity_histogram(states: Simulator, first: Array, second: Array, bins: int = BINS) -> Array:
    fidelities = paired_fidelities(states, first, second)
    return np.histogram(fidelities.clip(0, 1), bins, (0, 1))[0] / len(first)


def divergence(shares: Array, size: int) -> float:
    seen = shares > 0
    return float(shares[seen] @ (np.log(shares[seen]) - haar_logs(size, len(shares))[seen]))


def expressibility(
    encoding: EncodingLike,
    seed: int = 0,
    pairs: int = PAIRS,
    bins: int = BINS,
    *,
    features: int | None = None,
) -> float:
    """How evenly an encoding's states cover the Hilbert space. Lower is more expressive.

    Features are drawn uniformly from the encoding's input range, or from [0, 2π) if it has none.
    There are no training rows, so options that need them, such as `center`, have no effect.

    Args:
        encoding: A name, a mapping as in a config, an `Encoding` or a Qiskit circuit.
        seed: Seeds the draws.
        pairs: How many pairs of states are drawn.
        bins: How many bins the histogram of fidelities has.
        features: The length of a row. By default it is 4 for a named encoding, and otherwise the
            circuit's number of inputs.

    Returns:
        The KL divergence of the pairs' fidelities from those of Haar-random states.

    Example:
        >>> from qenc_cli import expressibility
        >>> expressibility("zz", features=3) < expressibility("basis", features=3)
        True
    """
    if min(pairs, bins) < 1:
        raise InputError(f"`pairs` and `bins` must be at least 1, but are {pairs} and {bins}.")
    if features is None:
        inputs = input_count(encoding)
        features = FEATURES if inputs is None else inputs
    resolved = resolve(encoding, features)
    if resolved.weight_map is not None:
        require_fixed(resolved)
    low, high = resolved.input_range or (0, 2 * np.pi)
    draws = stream(seed, "expressibility").uniform(low, high, (2, pairs, features))
    first, second = map(resolved.values, draws)
    shares = fidelity_histogram(simulator(resolved.circuit), first, second, bins)
    return divergence(shares, 1 << resolved.circuit.num_qubits)
