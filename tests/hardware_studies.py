"""A small study on the stand-in, and ways to run it."""

from processes import Qenc, config_file, qenc
from standin import skip_sleeps

import qenc_cli

# The stand-in has only the errors that its calibration states.
BARE = "device={name: backend, detuning_khz: 0, zz: true}"
FEW = {"splits": ["test"], "samples": 6}
HARDWARE = {"name": "hardware", **FEW}
SMALL = {
    "dataset": {"name": "iris", "classes": ["setosa", "virginica"]},
    "pca": 2,
    "encoding": "rotation",
    "scenario": [HARDWARE, {"name": "hardware_dd", **FEW}],
    "shots": 200,
    "seeds": 1,
    "baselines": False,
}


def small(**keys):
    return config_file(**SMALL | keys)


def run(ibm, *arguments, status=0):
    """`qenc run … --yes` against the stand-in."""
    arguments = ("run", *arguments, "--yes", "--jobs", 1)
    return qenc(*arguments, env=ibm.env, before=skip_sleeps, status=status)


def start(ibm, *arguments):
    return Qenc("run", *arguments, "--yes", env=ibm.env)


def scores():
    return qenc_cli.load("results/study").scores
