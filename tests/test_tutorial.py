"""The tutorial's commands, one after another."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
from processes import qenc

ROOT = Path(__file__).parent.parent


def commands():
    text = (ROOT / "docs/tutorial.md").read_text("utf-8")
    lines = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines()
    return [shlex.split(line)[1:] for line in lines]


def fits():
    return set(pd.read_csv("results/penguins/scores.csv").trial)


def test_the_tutorial_does_what_it_says():
    shutil.copytree(ROOT / "examples", "examples")
    compare, predict, export, rerun, report, own, dry_run = commands()
    # Two folds of the ten, to keep the suite quick.
    assert "Use " in qenc(*compare, "--set", "seeds=2").out
    assert json.loads(Path("results/penguins/answer.json").read_text())["beats_guessing"]

    qenc(*predict)
    predictions = pd.read_csv("predictions.csv")
    assert len(predictions) == 9
    assert set(predictions.prediction) == {"female", "male"}
    qenc(*export)
    assert Path("results/penguins/export/predict.py").is_file()

    before = fits()
    qenc(*rerun)
    qenc(*report)
    assert fits() == before
    assert set(pd.read_csv("results/penguins/scores.csv").shots.dropna()) == {100}

    assert "rotation" in qenc(*own, "--set", "seeds=1").out
    assert "Estimated QPU time" in qenc(*dry_run).out
    assert not Path("results/penguins-hardware/hardware").exists()
