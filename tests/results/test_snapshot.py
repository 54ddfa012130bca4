"""Asking a study's results for what they lack."""

import pytest

import qenc_cli
from qenc_cli import InputError


def test_errors_say_what_the_study_has():
    config = {"dataset": "iris", "encoding": "angle", "model": "qsvm", "seeds": 1}
    results = qenc_cli.run(config | {"baselines": False}, jobs=1)
    with pytest.raises(InputError, match="Did you mean `angle`"):
        results.trial(encoding="angel")
    with pytest.raises(InputError, match=r"`seed` 7\. Choose from: 0"):
        results.predictions(encoding="angle", seed=7)
    with pytest.raises(InputError, match=r"Did you mean `scores\.csv`"):
        results.table("scores")
    with pytest.raises(InputError, match="`qsvm` does not"):
        _ = results.trial(encoding="angle").weights
