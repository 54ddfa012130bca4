import numpy as np
import pandas as pd
import pytest

import qenc_cli


@pytest.fixture(scope="session")
def birds():
    """Three species, with ids, a category, gaps and a wild value."""
    rng = np.random.default_rng(0)
    kind = np.arange(60) % 3
    frame = pd.DataFrame(
        (rng.normal(size=(60, 4)) + kind[:, None] * [3, -2, 1, 0]).round(2),
        columns=["wing", "beak", "tail", "mass"],
    )
    frame.insert(0, "id", [f"{number:03}" for number in range(60)])
    frame["island"] = rng.choice(["north", "south", "west"], 60)
    frame["species"] = np.array(["auk", "gull", "tern"])[kind]
    frame.loc[[4, 17], "beak"] = np.nan
    frame.loc[9, "mass"] = 9000
    return frame


@pytest.fixture
def study(birds):
    """Runs a small study of birds.csv in the folder `study`."""

    def run(**keys):
        birds.to_csv("birds.csv", index=False)
        config = {
            "dataset": {"path": "birds.csv", "label": "species", "folds": 3},
            "qubits": 2,
            "encoding": "angle",
            "model": "qsvm",
            "scenario": {"name": "ideal", "splits": ["test"], "shots": "exact"},
            "seeds": 3,
            "baselines": False,
        }
        return qenc_cli.run(config | keys, "study", jobs=1)

    return run
