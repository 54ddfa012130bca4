"""What every `qenc` process of the tests would load for itself, loaded once before they fork.

Nothing here may start a thread, as even making a transpiler does: a forked child would wait for it.
"""

import gc
from importlib import import_module

from numba.core.registry import cpu_target

for module in (
    "qenc_cli.execution.backends.hardware",
    "qenc_cli.report.writing",
    "qenc_cli.search.runner",
    "qenc_cli.study.hardware",
    "qenc_cli.study.runner",
    "qenc_cli.using.prediction",
    "matplotlib.backends.backend_agg",
    "matplotlib.backends.backend_pdf",
    "matplotlib.backends.backend_svg",
    "qiskit_ibm_runtime.fake_provider",
    "rich.progress",
    "sklearn.datasets",
    "sklearn.decomposition",
    "sklearn.ensemble",
    "sklearn.linear_model",
    "standin",
    "typer",
):
    import_module(module)
# Numba fills its tables before its first kernel, even a cached one.
cpu_target.target_context.refresh()
gc.freeze()
