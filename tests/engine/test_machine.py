import os
import subprocess
import sys

import psutil
import pytest

from qenc_cli.engine.memory import memory_limit

V1 = "sys/fs/cgroup/memory"
V2 = "sys/fs/cgroup"
LIMITS = {
    "v2 container": ("0::/", {f"{V2}/memory.max": 3000}, {}, 3000),
    "v2 limit on a parent": (
        "0::/slurm/job_7/step_0",
        {f"{V2}/slurm/job_7/memory.max": 3000, f"{V2}/slurm/job_7/step_0/memory.max": "max"},
        {},
        3000,
    ),
    "v2 throttled": ("0::/a", {f"{V2}/a/memory.max": 3000, f"{V2}/a/memory.high": 2000}, {}, 2000),
    "v2 limit of another group": ("0::/a", {f"{V2}/b/memory.max": 3000}, {}, None),
    "v1 container that hides its path": (
        "5:cpu,cpuacct:/x\n4:memory:/docker/abc",
        {f"{V1}/memory.limit_in_bytes": 3000},
        {},
        3000,
    ),
    "v1 unlimited": ("4:memory:/", {f"{V1}/memory.limit_in_bytes": 2**63 - 4096}, {}, None),
    "Slurm --mem": (None, {}, {"MEM_PER_NODE": "300"}, 300 * 2**20),
    "Slurm --mem=0": (None, {}, {"MEM_PER_NODE": "0"}, None),
    "Slurm --mem-per-cpu": (None, {}, {"MEM_PER_CPU": "100", "CPUS_ON_NODE": "4"}, 400 * 2**20),
}


@pytest.mark.parametrize(("groups", "files", "slurm", "expected"), LIMITS.values(), ids=LIMITS)
def test_the_memory_limit_is_the_tightest_that_holds(
    groups, files, slurm, expected, tmp_path, monkeypatch
):
    for name, contents in (files | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{contents}\n")
    for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE"):
        monkeypatch.setenv(f"SLURM_{name}", slurm.get(name, ""))
    assert memory_limit(tmp_path) == (expected or psutil.virtual_memory().total)


def test_kernels_run_where_numba_has_no_folder_for_its_cache():
    no_folder = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": ""}
    script = (
        "import numpy as np; from qenc_cli.engine.measures import bloch_vectors; "
        "assert bloch_vectors(np.array([[0j, 1]])).tolist() == [[[0, 0, -1]]]"
    )
    subprocess.run([sys.executable, "-c", script], env=os.environ | no_folder, check=True)
