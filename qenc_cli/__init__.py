"""Compare ways to put classical data on a quantum computer."""

import threading
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

from qenc_cli.version import __version__ as __version__

# Loaded on first use, so that the command line starts without Qiskit.
_HOMES = {
    "Encoding": "encodings.base",
    "FidelityKernel": "models.fidelity_kernel",
    "InputError": "errors",
    "QuClassiClassifier": "models.estimators",
    "QuantumKernelClassifier": "models.estimators",
    "QuantumKernelRegressor": "models.regressors",
    "RunError": "errors",
    "VariationalClassifier": "models.estimators",
    "VariationalRegressor": "models.regressors",
    "analyze": "analysis.api",
    "expressibility": "analysis.expressibility",
    "load": "results.snapshot",
    "run": "study.runner",
    "separability": "analysis.separability",
    "statevectors": "encodings.resolve",
}

if TYPE_CHECKING:
    from qenc_cli.analysis.api import analyze as analyze
    from qenc_cli.analysis.expressibility import expressibility as expressibility
    from qenc_cli.analysis.separability import separability as separability
    from qenc_cli.encodings.base import Encoding as Encoding
    from qenc_cli.encodings.resolve import statevectors as statevectors
    from qenc_cli.errors import InputError as InputError
    from qenc_cli.errors import RunError as RunError
    from qenc_cli.models.estimators import QuantumKernelClassifier as QuantumKernelClassifier
    from qenc_cli.models.estimators import QuClassiClassifier as QuClassiClassifier
    from qenc_cli.models.estimators import VariationalClassifier as VariationalClassifier
    from qenc_cli.models.fidelity_kernel import FidelityKernel as FidelityKernel
    from qenc_cli.models.regressors import QuantumKernelRegressor as QuantumKernelRegressor
    from qenc_cli.models.regressors import VariationalRegressor as VariationalRegressor
    from qenc_cli.results.snapshot import load as load
    from qenc_cli.study.runner import run as run
else:
    __all__ = list(_HOMES)


@cache
def _import_qiskit_for_good() -> None:
    """Qiskit crashes once the thread that imported it has ended, as a web app's threads do."""
    if threading.current_thread() is threading.main_thread():
        import_module("qiskit")
        return
    done = threading.Event()

    def import_and_stay() -> None:
        try:
            import_module("qiskit")
        finally:
            done.set()
        threading.Event().wait()

    threading.Thread(target=import_and_stay, daemon=True).start()
    done.wait()


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    _import_qiskit_for_good()
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*_HOMES, "__version__"])
