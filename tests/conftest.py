import gc
import os
import runpy
import tempfile
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

# Before any library reads them: no test may see the user's IBM account or reach the network.
GUARD = Path(__file__).parent / "guard"
HOME = tempfile.TemporaryDirectory()
for name in list(os.environ):
    if name.startswith(("QISKIT_IBM_", "IBM_", "QENC_")) or name.lower().endswith("_proxy"):
        del os.environ[name]
os.environ |= {
    "HOME": HOME.name,
    "USERPROFILE": HOME.name,
    "MPLBACKEND": "agg",
    "PYTHONPATH": os.pathsep.join([str(GUARD), str(GUARD.parent), str(GUARD.parents[1])]),
}
runpy.run_path(str(GUARD / "sitecustomize.py"))
# Every core runs tests already, and threads that spin for each other make an SVD many times slower.
os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Reading `filterwarnings` has loaded NumPy already.
threadpool_limits(1)
# For the same reason, a run starts worker processes only where its test gives `jobs`.
os.environ["LOKY_MAX_CPU_COUNT"] = "1"


def pytest_collection_modifyitems(items):
    """The longest test starts first, or the other cores would wait for it at the end."""
    items.sort(key=lambda item: item.path.name != "test_tutorial.py")


def pytest_collection_finish():
    """The libraries' objects live to the end, so the collector need not walk them again."""
    gc.freeze()


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
