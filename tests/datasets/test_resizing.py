import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA

import qenc_cli
from qenc_cli import InputError, datasets
from qenc_cli.config.data import Mnist
from qenc_cli.datasets.resizing import fit_resizing, resized, variance_kept
from qenc_cli.datasets.schema import ImageFormat

DIGITS = {"name": "digits", "classes": [3, 6], "train_size": 40, "test_size": 20}
STUDY = {"encoding": "amplitude", "model": "qsvm", "seeds": 1, "shots": "exact", "baselines": False}


def area_means(images, height, width):
    """Each old pixel is cut into equal parts, of which each new pixel holds a whole number."""
    rows, old_height, old_width = images.shape[:3]
    fine = images.repeat(height, 1).repeat(width, 2)
    return fine.reshape(rows, height, old_height, width, old_width, -1).mean(axis=(2, 4))


def run(**keys):
    return qenc_cli.run(STUDY | keys, "study", jobs=1)


@pytest.mark.parametrize("channels_first", [False, True], ids=["channels last", "channels first"])
@pytest.mark.parametrize(("height", "width"), [(3, 4), (7, 5), (9, 2)])
def test_a_new_pixel_is_the_mean_of_its_area(height, width, channels_first):
    images = np.random.default_rng(0).random((2, 7, 10, 3))
    stored = images.transpose(0, 3, 1, 2) if channels_first else images
    image = ImageFormat.of_axes(stored.shape[1:], stored)
    actual = resized(fit_resizing(image, f"{height}x{width}x3"), stored.reshape(2, -1))
    np.testing.assert_allclose(actual, area_means(images, height, width).reshape(2, -1))


def test_grey_is_pillows():
    pixels = np.random.default_rng(0).integers(256, size=(5, 5, 4), dtype=np.uint8)
    grey = resized(fit_resizing(ImageFormat(5, 5, 4), 5), pixels.reshape(1, -1))
    np.testing.assert_allclose(grey[0], np.ravel(Image.fromarray(pixels).convert("L")), atol=0.51)


def test_the_variance_kept_is_that_of_the_best_linear_reconstruction():
    X = load_digits().data
    blurred = area_means(X.reshape(-1, 8, 8), 4, 4).repeat(2, 1).repeat(2, 2)
    share = variance_kept(fit_resizing(ImageFormat(8, 8), 4), X)
    assert share == pytest.approx(blurred.var(axis=0).sum() / X.var(axis=0).sum())


def test_sixteen_by_sixteen_pixels_of_mnist_are_the_amplitudes_of_eight_qubits():
    results = run(dataset=DIGITS | {"name": "mnist"}, pca={"resize": 16})
    trial = results.trial(seed=0)
    rows = datasets.load(Mnist(name="mnist")).x[:3]
    pixels = area_means(rows.reshape(3, 28, 28), 16, 16).reshape(3, 256)
    states = qenc_cli.statevectors(trial.circuit, trial.parameters(rows))
    np.testing.assert_allclose(states, pixels / np.linalg.norm(pixels, axis=1)[:, None], atol=1e-10)
    assert results.scores.accuracy.min() > 0.8


def test_on_a_budget_one_encoding_takes_the_pixels_and_another_their_components():
    results = run(dataset=DIGITS, pca={"resize": 4}, qubits=4, encoding=["amplitude", "angle"])
    assert dict(results.scores[["encoding", "n_features"]].values) == {"amplitude": 16, "angle": 4}
    data = load_digits()
    pixels = area_means(data.images, 4, 4).reshape(-1, 16)
    units = pixels[:5] / np.linalg.norm(pixels[:5], axis=1)[:, None]
    kernel = results.trial(encoding="amplitude", seed=0).kernel(data.data[:5])
    np.testing.assert_allclose(kernel, (units @ units.T) ** 2, atol=1e-10)
    rows = results.predictions("train", encoding="angle", seed=0).index
    angles = results.trial(encoding="angle", seed=0).parameters(data.data[rows])
    components = PCA(4).fit_transform(pixels[rows])
    np.testing.assert_allclose(abs(np.corrcoef(angles.T, components.T).diagonal(4)), 1)


def test_sizes_can_be_swept_on_a_table_whose_shape_is_given():
    frame = load_digits(n_class=2, as_frame=True).frame[:40]
    frame.set_axis([*(f"c{i}" for i in range(64)), "y"], axis=1).to_csv("flat.csv", index=False)
    table = {"path": "flat.csv", "label": "y"}
    with pytest.raises(InputError, match="give their `image_size`"):
        run(dataset=table, pca={"resize": 2})
    with pytest.raises(InputError, match="its 64 features"):
        run(dataset=table | {"image_size": 7})
    results = run(dataset=table | {"image_size": 8}, pca={"resize": [2, "2x4"]})
    assert results.trial(resize="2x4", seed=0).circuit.num_qubits == 3
    assert results.scores.resize.astype(str).unique().tolist() == ["2", "2x4"]


@pytest.mark.parametrize(
    ("dataset", "size", "message"),
    [("iris", 2, "`iris` has none"), ("digits", "4x0", "12x16"), ("digits", 999, "20,000 columns")],
    ids=["no images", "no size", "too large"],
)
def test_refusals(dataset, size, message):
    with pytest.raises(InputError, match=message):
        run(dataset=dataset, pca={"resize": size})
