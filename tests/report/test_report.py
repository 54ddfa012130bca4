import csv
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from processes import config_file, qenc
from sklearn.datasets import load_iris

import qenc_cli
from qenc_cli.compare.answer import answer_of
from qenc_cli.report import formats, gallery, writing
from qenc_cli.report.document import Figure, Table
from qenc_cli.report.plots.saving import Saved

HOSTILE = ["=cmd()|x", "<script>alert(1)</script>", r"50% $\frac{ & _b# é猫"]
QUICK = {
    "dataset": "iris",
    "encoding": ["rotation", "amplitude"],
    "seeds": 3,
    "training": {"epochs": 3},
}


def composed(**keys):
    document = writing.compose(qenc_cli.run(QUICK | keys, "study", jobs=1))
    named = {block.name: block for block in document.blocks if isinstance(block, Table | Figure)}
    return " ".join(block for block in document.sections[0].blocks if isinstance(block, str)), named


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """The report of a study in which every name that a user can choose is awkward."""
    folder = tmp_path_factory.mktemp("hostile")
    frame = load_iris(as_frame=True).frame
    frame.assign(target=np.array(HOSTILE)[frame.target]).to_csv(folder / "d.csv", index=False)
    config = QUICK | {
        "title": HOSTILE[1],
        "dataset": {"path": str(folder / "d.csv"), "label": "target", "name": "[@data]"},
        "pca": 2,
        "encoding": [
            {"name": name, "label": label}
            for name, label in zip(["z", "basis", "angle"], HOSTILE, strict=True)
        ],
        "model": ["quclassi", {"name": "qsvm", "label": "_NA"}],
        "scenario": ["ideal", "noisy"],
        "device": {"name": "bit_flip", "p": [0.01, 0.1]},
    }
    writing.write(qenc_cli.run(config, folder / "study", jobs=1))
    return folder / "study"


def test_users_text_stays_text(hostile):
    assert set(qenc_cli.load(hostile).scores.encoding) == {*HOSTILE, "none"}
    with (hostile / "scores.csv").open(encoding="utf-8") as file:
        assert not any(cell.startswith(("=", "@", "+")) for row in csv.reader(file) for cell in row)
    for name in ("index.html", "report.md"):
        assert not re.search(r"(?<!\\)<script", (hostile / "report" / name).read_text("utf-8"))
    figures = {path.name for path in (hostile / "report/figures").iterdir()}
    kinds = ("ranking", "grid", "scenarios", "sweep-p", "epochs", "trade", "regions", "circuit-3")
    assert {f"{name}.{kind}" for name in kinds for kind in ("png", "pdf")} <= figures


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_tables_compile(hostile):
    command = [
        "pdflatex",
        "-halt-on-error",
        "-interaction=nonstopmode",
        f"-output-directory={Path.cwd()}",
        "tables.tex",
    ]
    done = subprocess.run(command, cwd=hostile / "report", capture_output=True, check=False)
    assert done.returncode == 0, done.stdout[-1500:]


@pytest.mark.skipif(
    not (shutil.which("chromium") or shutil.which("google-chrome")), reason="needs Chromium"
)
def test_the_page_in_a_browser(hostile):
    from playwright.sync_api import sync_playwright

    address, requests, dialogs = (hostile / "report/index.html").as_uri(), [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium") or shutil.which("google-chrome"),
            args=["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"],
        )
        for width in (1280, 380):
            page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
            page.on("request", lambda request: requests.append(request.url))
            page.on("dialog", lambda dialog: dialogs.append(dialog))
            page.goto(address)
            assert page.inner_text("h1") == HOSTILE[1]
            assert "95% interval" in page.inner_text(".words")
            assert page.locator("img:visible").count() == 1
            opening = page.locator(".opening").bounding_box()
            assert width < 1280 or opening["y"] + opening["height"] <= 800
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert (
                page.evaluate("[...document.images].filter(image => image.naturalWidth > 0).length")
                >= 10
            )
        browser.close()
    assert {url for url in requests if not url.startswith("data:")} == {address}
    assert not dialogs


def test_the_answer_says_where_dd_cannot_help_or_was_never_inserted():
    scenarios = ["ideal", "noisy", "noisy_dd"]
    bare = {"name": ["fake_torino", "fake_kyiv"], "detuning_khz": 0, "zz": True}
    answer, named = composed(scenario=scenarios, device=bare, seeds=8, training={})
    assert "On simulated fake_torino, dynamical decoupling cannot help" in answer
    assert "On simulated fake_kyiv, dynamical decoupling clearly helps" in answer
    assert len(named["decoupling"].rows) == 4
    answer, named = composed(scenario=scenarios, encoding="rotation", model="qsvm")
    assert "zero pulses were inserted" in answer
    assert [
        row[named["transpiled"].header.index("DD pulses")] for row in named["transpiled"].rows
    ] == ["0", "0"]


def test_swept_settings_are_never_pooled_and_get_their_plots():
    device = {"name": "depolarizing", "p": [0, 0.5, 1], "after": "encoding"}
    _, named = composed(
        encoding={"name": "z", "reps": [1, 2]},
        pca=[2, 3],
        shots=[4, 1000],
        scenario=["ideal", "noisy"],
        device=device,
        training={},
    )
    assert {"sweep-pca", "sweep-reps", "sweep-shots", "sweep-p"} <= set(named)
    table = named["test-scores"]
    assert (len(table.rows), table.header[-2:]) == (2 * 2 * 4, ["z, reps=1", "z, reps=2"])
    assert "over 3 seeds" in table.caption
    assert all(0 < float(cell) < 1 for row in named["robustness-noise"].rows for cell in row[-2:])
    assert named["robustness-shots"].rows
    assert named["changed"].rows


def test_the_reader_chooses_which_of_many_settings_is_detailed(monkeypatch):
    monkeypatch.setattr(gallery, "save", lambda _: Saved({"png": b""}, 1.0))
    results = qenc_cli.run(QUICK | {"pca": [1, 2, 3, 4], "encoding": "rotation"}, "study", jobs=1)
    assert "--setting pca=2" in formats.markdown(writing.compose(results))
    document = writing.write(results, "pca = 3")
    captions = {b.name: b.caption for b in document.blocks if isinstance(b, Table | Figure)}
    assert all("pca=3" in captions[name] for name in ("summary", "ranking", "epochs"))
    assert "epochs-2" not in captions
    assert "ranking and figures for pca=3" in formats.markdown(document)
    assert json.loads(Path("study/answer.json").read_text())["setting"] == "pca=1"
    with pytest.raises(qenc_cli.InputError, match="4 settings of the data, such as `pca=2`"):
        writing.write(results, "pca=5")


def test_published_figures_are_marked_and_unrun_scenarios_shown():
    Path("paper.csv").write_text(
        "Scenario,Encoding,Accuracy\nideal,rotation,0.5\nhardware,rotation,0.25\n"
    )
    _, named = composed(reference="paper.csv")
    assert ["hardware", "not run", "not run"] in named["test-scores"].rows
    rows = named["published-train"].rows
    assert [row for row in rows if row[0] == "hardware"] == [
        ["hardware", "published", "25.00"],
        ["hardware", "qenc", "not run"],
    ]


def test_a_report_replaces_only_its_own_files():
    assert "holds no study" in qenc("report", status=2).err
    qenc("run", config_file(**QUICK))
    shutil.copytree("results/study", "results/reference")
    qenc("report")
    assert not Path("results/reference/report").exists()
    figures = Path("results/study/report/figures")
    (figures / "mine.png").write_text("mine")
    qenc("run", config_file(**QUICK | {"model": "knn", "encoding": "basis"}))
    qenc("report", "results/study")
    assert (figures / "mine.png").read_text() == "mine"
    assert not (figures / "epochs.png").exists()
    answer = json.loads(Path("results/study/answer.json").read_text())
    assert answer == answer_of(qenc_cli.load("results/study"))
    assert answer["top"]["encoding"] == "basis"


def test_swept_switches_are_reported():
    model = {"name": "vqc", "reupload": [True, False]}
    scenario = ["ideal", {"name": "noisy", "readout_mitigation": [True, False]}]
    _, named = composed(model=model, scenario=scenario, device={"name": "readout", "p": 0.1})
    assert named["test-scores"].rows[1][:2] == ["reupload=yes", "noisy, readout_mitigation=yes"]


def test_what_noise_costs_rests_on_sampled_scores_and_follows_each_training():
    device = {"name": "depolarizing", "p": [0.9, 0.95], "after": "encoding"}
    training = {"scenario": ["ideal", "noisy"], "shots": "exact", "epochs": 0}
    keys = {"encoding": "rotation", "scenario": ["ideal", "noisy"], "device": device}
    answer, _ = composed(**keys, shots=[100, "exact"], training={})
    assert re.search(
        r"Noise changes the score of the recommended model by −[3-6]\d\.\d points.*with 100 shots",
        answer,
    )
    _, named = composed(**keys, model="logistic", training=training)
    assert sum("training_scenario=ideal" in row[0] for row in named["ranking"].rows) == 1
