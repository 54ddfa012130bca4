"""Results, manifests and reports say only what is true of the results at hand."""

import json
import shutil
from pathlib import Path

import pytest
from matplotlib.figure import Figure
from processes import config_file, qenc
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning

import qenc_cli
from qenc_cli.analysis.runner import analyze
from qenc_cli.config.loading import load
from qenc_cli.config.models import Logistic, Training
from qenc_cli.errors import InputError
from qenc_cli.execution.backends.ideal import IDEAL
from qenc_cli.models import logistic, svc
from qenc_cli.models.base import TrainingSet
from qenc_cli.models.tasks import Classification
from qenc_cli.report import formats, writing
from qenc_cli.report.document import Table
from qenc_cli.report.plots import lettering
from qenc_cli.search.runner import search
from qenc_cli.store import versions
from qenc_cli.store.folder import Folder
from qenc_cli.study.workspace import Options

QUICK = {
    "dataset": {"name": "iris", "train_size": 30},
    "pca": 2,
    "encoding": "rotation",
    "model": "qsvm",
    "seeds": 1,
    "search": {"population": 4, "generations": 1},
}


def run(**keys):
    return qenc_cli.run(QUICK | keys, "study", jobs=1)


def analyzed(**keys):
    return analyze(load(QUICK | keys), Options("study", 1))


def searched(**keys):
    return search(load(QUICK | keys), Options("study", 1))


def test_results_are_a_snapshot(monkeypatch):
    runs = {components: run(pca=components) for components in (1, 2)}
    monkeypatch.chdir("study")
    for components, results in runs.items():
        assert set(results.scores.query("model == 'qsvm'").pca) == {components}
        assert len(results.predictions(model="qsvm")) == 45
    assert "out of date" in writing.write(runs[1]).sections[0].blocks[0]


def test_a_swept_option_takes_no_results_column():
    results = analyzed(encoding={"name": "zz", "entanglement": ["none", "full"]})
    table = results.table("analysis.csv")
    assert list(table.encoding_entanglement) == ["none", "full"]
    assert table.entanglement[0] < 1e-9 < table.entanglement[1]
    assert "entanglement.1" not in table


def test_records_keep_their_versions(monkeypatch):
    real = versions.installed()["numpy"]
    with monkeypatch.context() as patch:
        patch.setitem(versions.installed(), "numpy", "1.0")
        run()
    assert run().manifest["versions"]["numpy"] == "1.0"
    assert run(seeds=2).manifest["versions"]["numpy"] == f"1.0 and {real}"
    assert run(seeds=[1]).manifest["versions"]["numpy"] == real


def test_records_of_format_1_keep_their_manifests_versions():
    shutil.copytree(Path(__file__).parents[1] / "fixtures/format-1", "study")
    path = Path("study/manifest.json")
    manifest = json.loads(path.read_text())
    manifest["versions"]["numpy"] = "1.0"
    path.write_text(json.dumps(manifest))
    for _ in range(2):
        assert analyzed().manifest["versions"]["numpy"].startswith("1.0 and ")


@pytest.mark.parametrize("command", [run, analyzed, searched], ids=["run", "analyze", "search"])
def test_a_report_lasts_as_long_as_its_results(command):
    command()
    Folder(Path("study")).write("report/index.html", "old")
    Folder(Path("study")).write("answer.json", "{}")
    Path("study/report/notes.txt").write_text("mine")
    command()
    assert Path("study/report/index.html").exists()
    assert Path("study/answer.json").exists()
    command(dataset={"name": "iris", "train_size": 24})
    assert [path.name for path in Path("study/report").iterdir()] == ["notes.txt"]
    assert not Path("study/answer.json").exists()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_logistic_regression_converges_on_unscaled_features():
    x, y = load_breast_cancer(return_X_y=True)
    model = logistic.build(
        Logistic(name="logistic"), None, Training(class_weight="none"), Classification(2)
    )
    fit = model.fit([TrainingSet(x, y, 0)], IDEAL)[0]
    errors = model.decide(fit, x)[1][:, 1] - y
    assert "unconverged" not in fit
    assert abs(errors @ x + fit["weights"][1, :-1]).max() / len(y) < 1e-3


@pytest.mark.parametrize(
    ("module", "name"),
    [(logistic, "logistic on iris"), (svc, "svm on iris")],
    ids=["logistic", "svm"],
)
def test_a_fit_that_gives_up_is_named(monkeypatch, module, name):
    monkeypatch.setattr(module, "_MOST_ITERATIONS", 1)
    for _ in range(2):
        with pytest.warns(ConvergenceWarning, match=name):
            results = run()
    assert name in writing.compose(results).sections[0].blocks[0]


def test_names_that_no_font_has_stay_apart(monkeypatch):
    monkeypatch.setattr(lettering, "family_for", lambda text: text.isascii() and "DejaVu Sans")
    figure = Figure()
    axes = figure.subplots()
    axes.barh(["猫", "犬"], [1, 2])
    axes.set_title("class 犬")
    assert "[1] is 猫, [2] is 犬" in lettering.Lettering().mend(figure)
    assert [label.get_text() for label in axes.get_yticklabels()] == ["[1]", "[2]"]
    assert axes.get_title() == "class [2]"
    assert "(U+732B) & (U+72AC)" in formats.latex(Table("t", "", ["猫", "犬"], []))


def test_control_characters_do_not_reach_the_terminal():
    name = "a\x1b[2Jb\x9b"
    good = QUICK | {"encoding": {"name": "z", "label": name}}
    good["dataset"] = {"name": "iris", "label": name}
    for config, status in ((good, 0), (QUICK | {"encoding": name}, 2)):
        done = qenc("run", config_file(**config), status=status)
        assert r"a\x1b[2Jb\x9b" in done.err
        assert not {"\x1b", "\x9b"} & set(done.out + done.err)


@pytest.mark.parametrize(
    "model", ["vqc", "qsvm", "quclassi"], ids=["has none", "has it already", "too wide even so"]
)
def test_overlap_is_advised_only_where_it_helps(model):
    with pytest.raises(InputError, match="at most 20 qubits") as caught:
        run(dataset="breast_cancer", pca=21, encoding="zz", model=model, scenario="noisy")
    assert "overlap" not in str(caught.value)
