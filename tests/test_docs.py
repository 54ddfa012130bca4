"""The docs' examples run, and what they show of the product is what it makes."""

import re
import shlex
import shutil
import sys
from pathlib import Path
from types import ModuleType

import pandas as pd
import pytest
import typer
import yaml

from qenc_cli import encodings
from qenc_cli.cli.commands import app
from qenc_cli.config.encoding_base import Scaled
from qenc_cli.config.encodings import ENCODING, ENCODINGS
from qenc_cli.config.loading import load
from qenc_cli.config.models import MODELS, ModelSettings
from qenc_cli.config.scenarios import SCENARIOS, Scenario
from qenc_cli.config.study import KEYS
from qenc_cli.report.tables import spreads
from qenc_cli.search.runner import search
from qenc_cli.study.preview import preview
from qenc_cli.study.runner import run_study
from qenc_cli.study.workspace import Options

ROOT = Path(__file__).parent.parent
PAGES = {path.stem: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
TEXTS = {name: path.read_text("utf-8") for name, path in PAGES.items()}


def blocks(language):
    pattern = re.compile(rf"```{language}\n(.*?)```", re.DOTALL)
    return [(name, block) for name, text in TEXTS.items() for block in pattern.findall(text)]


def drawing(name):
    entry = {"name": name} | ({"reps": 1} if name in ("z", "zz", "pauli", "iqp") else {})
    circuit = encodings.build(
        ENCODING.single(entry), 4 if name in ("amplitude", "hybrid") else 2
    ).circuit
    lines = circuit.draw("text", fold=-1).single_string().splitlines()
    return "\n".join(line.rstrip() for line in lines)


@pytest.mark.parametrize(("page", "text"), blocks("yaml"), ids=[name for name, _ in blocks("yaml")])
def test_configs_run(page, text):
    shutil.copytree(ROOT / "examples", "examples")
    raw = yaml.safe_load(text)
    if page == "hardware":
        assert preview(load(raw), Options()).bill.usage.seconds < raw.get("max_qpu_seconds", 600)
    elif "search" in raw:
        results = search(
            load(raw, ["search.generations=1", "search.population=4"]), Options(jobs=1)
        )
        assert len(results.table("front.csv"))
    else:
        config = load(raw, ["seeds=1", "baselines=false"])
        scores = run_study(config, Options(jobs=1)).scores
        assert scores["r2" if page == "regression" else "accuracy"].max() > 0.8


def test_python_examples_run(capsys):
    examples = [
        block for _, block in blocks("python") if not block.startswith(("# Needs", "# qenc_cli"))
    ]
    exec("\n".join(examples), {})
    assert "setosa" in capsys.readouterr().out


def test_an_encoding_a_model_and_a_backend_take_one_file_and_one_entry_each(monkeypatch):
    class Rounded(Scenario):
        backend = "rounded"

    for _, block in blocks("python"):
        if path := re.match(r"# (qenc_cli/.*)\.py", block):
            module = ModuleType(path[1].replace("/", "."))
            exec(block, vars(module))
            monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setitem(ENCODINGS, "squared", Scaled)
    monkeypatch.setitem(MODELS, "centroid", ModelSettings)
    monkeypatch.setitem(SCENARIOS, "rounded", Rounded)
    config = {"dataset": "iris", "encoding": "squared", "model": "centroid", "seeds": 2}
    config |= {"scenario": ["ideal", "rounded"], "shots": "exact", "baselines": False}
    scores = run_study(load(config), Options(jobs=1)).scores
    assert (scores.accuracy > 0.8).all()
    assert scores.query("scenario == 'rounded'").deviation.between(0.005, 0.05).all()


def test_commands_parse():
    group = typer.main.get_command(app)
    lines = [
        line for _, block in blocks("sh") for line in block.splitlines() if line.startswith("qenc")
    ]
    assert len(lines) > 10
    for line in lines:
        _, name, *arguments = shlex.split(line, comments=True)
        group.commands[name].make_context(name, arguments)


def test_links_lead_somewhere():
    for name, text in TEXTS.items():
        for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
            path = PAGES[name].parent / target if target else PAGES[name]
            assert path.exists(), (name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
                assert anchor in [
                    re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings
                ]


def test_every_key_and_every_encodings_circuit_is_shown():
    assert [key for key in KEYS if f"`{key}`" not in TEXTS["config"]] == []
    assert [name for name in ENCODINGS if drawing(name) not in TEXTS["encodings"]] == []


def test_the_studys_tables_are_the_reference_outputs():
    scores = pd.read_csv(ROOT / "results/reference/mnist36/scores.csv").query("encoding != 'none'")
    for split, page in (("test", "README"), ("train", "validation")):
        cells = spreads(scores[scores.split == split], ["scenario", "encoding"], "accuracy")
        for scenario in scores.scenario.unique():
            assert (
                " | ".join(text for key, text in cells.items() if key[0] == scenario) in TEXTS[page]
            )
