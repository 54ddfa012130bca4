import os
import platform
import sys
import tempfile
from contextlib import chdir
from importlib import import_module

PARTS = "engine wide largest models learning commands sweeps memory estimates statistics choosing"

print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
for module in [import_module(f"benchmarks.{part}") for part in sys.argv[1:] or PARTS.split()]:
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        module.main()
