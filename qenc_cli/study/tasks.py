"""A unit of pure work, and how any worker carries one out."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from qenc_cli import __version__
from qenc_cli.datasets.table import Table
from qenc_cli.errors import InputError, RunError
from qenc_cli.study.identity import METHOD

VERSIONS = (__version__, METHOD)
Tables = Callable[[str], Table]


@dataclass(frozen=True, eq=False)
class Task:
    """`function(table, *arguments)`; `seconds` is a guess, and `about` is for the caller."""

    function: Callable[..., Any]
    table: str
    arguments: tuple[Any, ...]
    seconds: float
    about: Any = None


@dataclass(frozen=True)
class Failure:
    cause: str


def attempt(task: Task, table: Table) -> Any:
    try:
        return task.function(table, *task.arguments)
    # Whatever one trial does, the others must go on; a panic in Qiskit is no `Exception`.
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
def settle_in(versions: tuple[str, int]) -> None:
    """Make this process one worker of several."""
    if versions != VERSIONS:
        raise RunError(f"A worker must have qenc {versions[0]}, but has {__version__}.")
    from qenc_cli.engine.machine import set_threads
    from qenc_cli.study import scoring  # noqa: F401

    one_blas_thread()
    set_threads(1)
