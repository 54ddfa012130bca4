"""`make reference`: copy the study's small outputs to where git tracks them."""

import shutil
from pathlib import Path

RESULTS = Path(__file__).parent.parent / "results"
target = RESULTS / "reference/mnist36"
target.mkdir(parents=True, exist_ok=True)
for name in ("scores.csv", "epochs.csv", "resources.csv", "report/figures/epochs.png"):
    shutil.copy(RESULTS / "mnist36" / name, target)
