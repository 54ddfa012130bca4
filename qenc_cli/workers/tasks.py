"""A unit of pure work, and how any worker carries one out."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

from qenc_cli.errors import InputError, RunError
from qenc_cli.version import __version__

# From a key to the data that tasks share, which each worker is sent only once.
SharedData = Callable[[str], Any]


@dataclass(frozen=True, eq=False)
class Task:
    """`function(data, *arguments)`, with the data of the key `shared`.

    `seconds` is a guess. `about` is for the caller, and is sent nowhere. Tasks of one `topic` reuse
    what a worker has cached for the others.
    """

    function: Callable[..., Any]
    shared: str
    arguments: tuple[Any, ...]
    seconds: float
    about: Any = None
    topic: str = ""


@dataclass(frozen=True)
class Failure:
    cause: str


def attempt(task: Task, data: Any) -> Any:
    try:
        return task.function(data, *task.arguments)
    # Whatever one task does, the others must go on; a panic in Qiskit is no `Exception`.
    except BaseException as error:  # noqa: BLE001
        is_plain = isinstance(error, InputError | RunError)
        return Failure(str(error) if is_plain else f"{type(error).__name__}: {error}")


def one_blas_thread() -> Any:
    """Also alone in a process: sums split among threads would make results depend on the cores."""
    import sklearn.svm  # noqa: F401  (loads SciPy's own BLAS and OpenMP, so that they are found)
    from scipy.linalg import LinAlgWarning
    from sklearn.exceptions import ConvergenceWarning
    from threadpoolctl import threadpool_limits

    # A fit that does not converge says so in its record, which outlasts any worker's warning.
    for category in (ConvergenceWarning, LinAlgWarning):
        warnings.filterwarnings("ignore", category=category)
    return threadpool_limits(1)


@cache
def start_worker(version: str, preload: str) -> None:
    """Make this process one worker of several, with the module `preload` imported."""
    if version != __version__:
        raise RunError(f"A worker must have qenc {version}, but has {__version__}.")
    from qenc_cli.engine.machine import set_threads

    import_module(preload)
    one_blas_thread()
    set_threads(1)
