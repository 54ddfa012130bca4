import csv
import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.datasets import load_digits

import qenc_cli
from qenc_cli import InputError, datasets
from qenc_cli.config.data import FileData
from qenc_cli.datasets import image_files, image_layout
from qenc_cli.study.progress import Progress
from qenc_cli.using.choice import choose
from qenc_cli.using.export import export_model
from qenc_cli.using.prediction import Running, predict_file

STUDY = {"encoding": "amplitude", "model": "qsvm", "seeds": 2, "shots": "exact"}


def save(name, image, **options):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(name, **options)


def scatter(*names, shape=(6, 8)):
    rng = np.random.default_rng(0)
    for name in names:
        save(f"photos/{name}", rng.integers(256, size=shape, dtype=np.uint8))


def read(**keys):
    return datasets.load(FileData(path="photos", **keys))


def digits(count=60):
    """As bytes, sorted by class, and saved in the folder `photos`."""
    data = load_digits(n_class=3)
    order = np.argsort(data.target[:count], kind="stable")
    images = (data.images[order] * 15).astype(np.uint8)
    for index, label in enumerate(data.target[order]):
        save(f"photos/{label}/{index}.png", images[index])
    return images, data.target[order]


def predict(path):
    results = qenc_cli.load("study")
    chosen = choose(results, ["encoding=amplitude", "seed=0"], print)
    text = predict_file(results, chosen, Path(path), None, Running(), Progress())
    return pd.read_csv(io.StringIO(text)), chosen


@pytest.mark.parametrize("pca", [4, {"resize": 4}], ids=["pca", "resized"])
def test_a_folder_scores_as_the_same_pixels_in_an_npz_file(pca):
    images, y = digits()
    np.savez("photos.npz", x=images, y=y)
    scores = [
        qenc_cli.run(STUDY | {"dataset": {"path": path}, "pca": pca}, out, jobs=1).scores
        for path, out in (("photos", "of_folder"), ("photos.npz", "of_array"))
    ]
    columns = ["model", "seed", "split", "accuracy", "loss"]
    pd.testing.assert_frame_equal(scores[0][columns], scores[1][columns])
    assert "svm_raw" in set(scores[0].model)
    assert scores[0].query("model == 'qsvm'").accuracy.min() > 0.8


def test_every_kind_of_file_gives_the_picture_that_a_viewer_shows():
    picture = np.kron([[0, 255, 255], [0, 0, 255]], np.ones((8, 8))).astype(np.uint8)
    grey = Image.fromarray(picture)
    black = np.zeros_like(picture)
    exif = Image.Exif()
    exif[0x0112] = 6
    palette = Image.fromarray(picture // 255)
    palette.putpalette([0, 0, 0, 200, 0, 0])
    save("photos/a/grey.PNG", grey)
    save("photos/a/bits.png", grey.convert("1"))
    save("photos/a/deep.png", picture.astype(np.uint16) * 257)
    save("photos/a/clear.png", np.dstack([black, black, black, 255 - picture]))
    save("photos/a/clear_grey.png", np.dstack([black, 255 - picture]))
    save("photos/a/palette.png", palette, transparency=1)
    save("photos/b/large.png", picture.repeat(3, 0).repeat(5, 1))
    save("photos/b/print.JPG", grey.convert("CMYK"), quality=100)
    for suffix in ("jpeg", "png", "tif"):
        save(f"photos/b/turned.{suffix}", np.rot90(picture), exif=exif)
    for suffix in ("bmp", "gif", "pgm"):
        save(f"photos/b/deep/er/other.{suffix}", grey)
    table = read(duplicates="keep")
    assert table.y.tolist() == [0] * 6 + [1] * 8
    np.testing.assert_allclose(table.x, np.tile(picture.repeat(3), (14, 1)), atol=2)
    assert "to which 1 had to be resized" in " ".join(table.notes)


def test_sixteen_bits_keep_their_precision():
    levels = np.arange(48, dtype=np.uint16).reshape(6, 8)
    save("photos/a/0.png", levels)
    save("photos/b/0.png", levels + 1)
    np.testing.assert_allclose(read().x[0] * 257, levels.ravel(), atol=1e-4)


def test_photographs_are_shrunk_and_the_test_set_has_no_say():
    scatter("train/a/0.jpg", "train/b/0.jpg", shape=(600, 800))
    scatter("test/a/0.png", "test/a/1.png", "test/b/0.png", shape=(9, 9, 3))
    assert str(read().schema.image) == "55 × 74 pixels in grey"
    assert read(image_size="4x5x3").x.shape == (5, 60)


def test_clutter_is_ignored_and_other_files_are_named():
    scatter("set/10/1.png", "set/9/10.png", "set/9/2.png", "set/cover.png", "set/9/.hidden.png")
    for name in ("__MACOSX/set/9/2.png", ".DS_Store", "set/9/Thumbs.db", "set/9/3.heic"):
        Path("photos", name).parent.mkdir(parents=True, exist_ok=True)
        Path("photos", name).write_text("no image")
    scatter("results/plots/scores.png")
    Path("photos/results/store").mkdir()
    Path("photos/results/compare.yaml").touch()
    Path("photos/set/9/loop").symlink_to(Path("photos/set").resolve())
    table = read()
    assert (table.classes, table.y.tolist()) == (["9", "10"], [0, 0, 1])
    assert (table.x[0] == np.ravel(Image.open("photos/set/9/2.png"))).all()
    assert [note.split(": ")[1] for note in table.notes if note.startswith("Left out")] == [
        "set/cover.png.",
        "set/9/3.heic.",
    ]


@pytest.mark.parametrize(
    ("folders", "classes", "test_from", "note"),
    [
        pytest.param("Train/a Train/b test/a test/b", "ab", 2, "is `test`", id="train and test"),
        pytest.param("train/a train/b val/a val/b", "ab", 2, "is `val`", id="validation tests"),
        pytest.param("train/a train/b val/a test/b", "ab", 3, "trains too", id="all three"),
        pytest.param("train/a train/b test/a", "ab", 2, "no image of `b`", id="untested class"),
        pytest.param("train/a train/b test", "ab", None, "no class's", id="unlabelled test"),
        pytest.param("x_train/x/a x_train/x/b x_test/x/b", "ab", 2, "`x_test`", id="wrapped"),
        pytest.param("train/ox train/yak test/Ox", ["ox", "yak"], 2, "`yak`", id="letter case"),
        pytest.param("car train", ["car", "train"], None, "car, train", id="trains as a class"),
    ],
)
def test_layouts(folders, classes, test_from, note):
    scatter(*(f"{folder}/0.png" for folder in folders.split()))
    table = read()
    assert (table.classes, table.test_from) == (list(classes), test_from)
    assert note in " ".join(table.notes)


def test_subfolders_can_be_groups_and_copies_of_training_images_are_not_tested():
    scatter("a/ann/0.png", "a/ann/1.png", "a/2.png", "b/bob/0.png", "b/ann/0.png")
    assert read(groups="folder").groups.tolist() == [0, 1, 1, 1, 2]
    scatter("../more/a/copy.png")
    save("more/b/new.png", np.ones((6, 8), np.uint8))
    table = read(test="more")
    assert table.x[table.test_from :].tolist() == [[1] * 48]


@pytest.mark.parametrize("kept", [0, 70], ids=["empty", "cut short"])
def test_a_broken_image_is_named(kept):
    scatter("a/0.png", "b/0.png", "b/1.png")
    path = Path("photos/b/1.png")
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match=r"1\.png must be a whole image"):
        read()


@pytest.mark.parametrize(
    ("names", "message"),
    [("0.png 1.png", "2 to 256 classes, but has 0"), ("train/0.png test/0.png", "Sort them")],
    ids=["no folders", "splits without classes"],
)
def test_images_without_classes_are_refused(names, message):
    scatter(*names.split())
    with pytest.raises(InputError, match=message):
        read()


def test_limits_are_checked_before_any_image_is_decoded(monkeypatch):
    scatter("a/0.png", "b/0.png")
    monkeypatch.setattr(image_files, "_pixels", None)
    with pytest.raises(InputError, match="at most 20,000 columns"):
        read(image_size=200)
    monkeypatch.setattr(image_files, "MAX_PIXELS", 47)
    with pytest.raises(InputError, match=r"0\.png must have at most 47 pixels"):
        read()
    monkeypatch.setattr(image_layout, "MAX_FILES", 1)
    with pytest.raises(InputError, match="at most 1 files"):
        datasets.fingerprint(FileData(path="photos"))


def test_the_fingerprint_follows_pixels_and_classes_but_not_the_place():
    def fingerprint(path="photos"):
        return datasets.fingerprint(FileData(path=path))

    scatter("a/0.png", "a/1.png", "b/2.png")
    first = fingerprint()
    Path("photos/a/1.png").rename("photos/b/1.png")
    moved = fingerprint()
    scatter("b/2.png")
    edited = fingerprint()
    assert first != moved != edited
    Path("photos/.DS_Store").touch()
    assert fingerprint(Path("photos").rename("pictures")) == edited


def test_new_images_are_classified_by_name_and_the_export_agrees():
    images, _ = digits()
    qenc_cli.run(STUDY | {"dataset": {"path": "photos"}, "pca": {"resize": 4}}, "study", jobs=1)
    rows = images[[0, 30]].reshape(2, -1)
    save("new/large.png", np.dstack([images[0].repeat(4, 0).repeat(2, 1)] * 3))
    save("new/more/one.png", images[30])
    frame, chosen = predict("new")
    expected = chosen.predictor.predict_proba(rows)
    assert frame.file.tolist() == ["large.png", "more/one.png"]
    assert frame.prediction.tolist() == [0, 1]
    np.testing.assert_allclose(frame.iloc[:, 2:], expected, atol=1e-5)
    assert predict("new/more/one.png")[0].file.tolist() == ["one.png"]
    export_model(chosen, Path("export"), print)
    with Path("new.csv").open("w") as file:
        csv.writer(file).writerows([chosen.predictor.columns, *rows])
    output = subprocess.check_output([sys.executable, "export/predict.py", "new.csv"])
    np.testing.assert_allclose(pd.read_csv(io.BytesIO(output)).iloc[:, 2:], expected, atol=1e-5)


def test_new_images_get_the_scale_and_axes_of_a_training_array():
    images, y = digits()
    colour = np.stack([images, images // 2, images // 3], axis=1)
    colour[:, 0, 0, 0] = 255
    np.savez("floats.npz", x=colour / 255, y=y)
    config = STUDY | {"dataset": {"path": "floats.npz"}, "scaling": "none", "baselines": False}
    qenc_cli.run(config, "study", jobs=1)
    save("new.png", colour[5].transpose(1, 2, 0))
    frame, chosen = predict("new.png")
    expected = chosen.predictor.predict_proba(colour[5].reshape(1, -1) / 255)
    np.testing.assert_allclose(frame.iloc[:, 2:], expected, atol=1e-5)


def test_a_model_of_a_table_refuses_images():
    qenc_cli.run(STUDY | {"dataset": "iris", "baselines": False}, "study", jobs=1)
    scatter("0.png")
    with pytest.raises(InputError, match="must have been trained on grey or RGB images"):
        predict("photos")
