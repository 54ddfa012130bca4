from pathlib import Path

import pytest

import qenc_cli
from qenc_cli.compare.config_file import Comparison, write_config
from qenc_cli.config import yaml_file
from qenc_cli.config.loading import bundled, load
from qenc_cli.errors import InputError
from qenc_cli.study.workspace import Options

IRIS = {"dataset": "iris"}


def saved(raw):
    Path("c.yaml").write_text(yaml_file.dump(raw), "utf-8")
    return "c.yaml"


def texts(config):
    return [key for key in ("title", "about", "reference") if getattr(config.general, key)]


@pytest.mark.parametrize(
    ("bare", "dotted"),
    [
        ("pca=8", "pca.components=8"),
        ("pca=[2,4]", "pca.components=[2,4]"),
        ("scaling=standard", "scaling.name=standard"),
        ("device=fake_fez", "device.name=fake_fez"),
        ("dataset=digits", "dataset.name=digits"),
    ],
)
def test_a_bare_value_keeps_the_other_options(bare, dotted):
    assert load("mnist36", [bare]).resolved() == load("mnist36", [dotted]).resolved()


@pytest.mark.parametrize(
    ("key", "written", "change", "meant"),
    [
        pytest.param(
            "model",
            {"name": "quclassi", "layers": 2, "label": "deep"},
            "model=vqc",
            "vqc",
            id="foreign options and labels go",
        ),
        pytest.param(
            "encoding",
            ["basis", {"name": "z", "reps": 3}],
            "encoding.1=zz",
            ["basis", {"name": "zz", "reps": 3}],
            id="one entry",
        ),
        pytest.param(
            "encoding",
            [{"name": "basis", "bits": 2}, "z"],
            "encoding=[basis,zz]",
            [{"name": "basis", "bits": 2}, "zz"],
            id="a listed name keeps its entry",
        ),
        pytest.param(
            "dataset",
            {"name": "mnist", "classes": [3, 6], "first": 1000, "train_size": 50},
            "dataset=wine",
            {"name": "wine", "train_size": 50},
            id="another data set's classes go",
        ),
        pytest.param(
            "pca",
            {"components": 2, "signs": "random"},
            "pca={components: 3}",
            3,
            id="a mapping replaces all",
        ),
        pytest.param(
            "model", None, "model.layers=2", {"name": "quclassi", "layers": 2}, id="default model"
        ),
        pytest.param(
            "encoding",
            None,
            "encoding.1.scale=2",
            ["basis", {"name": "rotation", "scale": 2}, "amplitude"],
            id="default encodings",
        ),
    ],
)
def test_set_means_what_a_file_would_say(key, written, change, meant):
    assert load(IRIS | {key: written}, [change]).resolved() == load(IRIS | {key: meant}).resolved()


def test_a_hardware_study_keeps_its_backend():
    change = "device.detuning_khz=50"
    assert load("mnist36-hardware", [change]).device[0].name == "backend"
    assert load(IRIS, [change, "scenario=[noisy,hardware]"]).device[0].name == "backend"


@pytest.mark.parametrize(
    "change", ["dataset.classes=[4,9]", "pca=8", "training.epochs=1", "device.noise_scale=4"]
)
def test_another_study_is_no_reproduction(change):
    config = load("mnist36", [change])
    assert not texts(config)
    assert "Left out `title`, `about`, `reference`" in config.notes[-1]


@pytest.mark.parametrize(
    "change", ["seeds=2", "pca=4", "scenario=[ideal,noisy,noisy_dd,hardware]", "scenario=ideal"]
)
def test_seeds_and_scenarios_keep_the_texts(change):
    assert texts(load("mnist36", [change])) == ["title", "about", "reference"]


@pytest.mark.parametrize("name", bundled())
def test_bundled_configs_keep_their_titles(name):
    assert load(name, ["seeds=1"]).general.title


def test_a_study_without_hardware_is_not_called_one_on_hardware():
    assert not load("mnist36-hardware", ["scenario=ideal"]).general.title


def test_an_edited_copy_keeps_only_what_its_user_wrote():
    raw = load("mnist36").resolved()
    assert len(texts(load(saved(raw)))) == 3
    raw["dataset"]["classes"] = [4, 9]
    assert not texts(load(saved(raw)))
    assert texts(load(saved(raw | {"title": "4 vs 9"}))) == ["title"]
    assert texts(load(saved(raw), ["title=4 vs 9"])) == ["title"]


def test_a_users_title_goes_with_their_data():
    raw = IRIS | {"title": "Flowers"}
    assert texts(load(raw, ["pca=2"])) == ["title"]
    assert not texts(load(raw, ["dataset=wine"]))


def test_an_edited_copy_of_a_studys_config_loses_its_title():
    quick = {"title": "Flowers", "encoding": "rotation", "model": "knn", "seeds": 1}
    qenc_cli.run(IRIS | quick, "study", jobs=1)
    raw = yaml_file.read(Path("study/config.yaml"))[0]
    assert texts(load(saved(raw | {"seeds": 2}))) == ["title"]
    assert not texts(load(saved(raw | {"dataset": "wine"})))


def test_compare_speaks_of_subsampling_only_while_it_does():
    rows = "".join(f"{row},{row * 7 % 13},{'ab'[row % 2]}\n" for row in range(800))
    Path("d.csv").write_text("x,y,kind\n" + rows)
    given = {"path": Path("d.csv"), "label": "kind"}
    path = write_config(Comparison(given), Options())
    assert "500 training rows" in load(path, ["encoding=zz"]).general.about
    assert not load(path, ["dataset.train_size=600"]).general.about
    larger = Comparison(given, changes=["dataset.train_size=600"])
    assert not load(write_config(larger, Options())).general.about


def test_aer_is_not_advised_as_a_device():
    with pytest.raises(InputError, match="`engine: aer`"):
        load(IRIS | {"backend": "aer_simulator"})
