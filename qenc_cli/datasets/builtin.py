"""The data sets that come with qenc or its libraries."""

from typing import Any

import numpy as np

from qenc_cli.arrays import Array, stream
from qenc_cli.config.base import BUNDLED
from qenc_cli.config.data import AdHoc, Fourier
from qenc_cli.datasets.idx import read_folder
from qenc_cli.datasets.labels import encode_labels
from qenc_cli.datasets.schema import ImageFormat, Schema
from qenc_cli.datasets.table import Table


def read(settings: Any) -> Table:
    if settings.name == "mnist":
        return read_folder(BUNDLED / "data" / "mnist")
    if isinstance(settings, AdHoc):
        return _table(*_ad_hoc(settings))
    if isinstance(settings, Fourier):
        return _fourier(settings)
    from sklearn import datasets

    if settings.name == "diabetes":
        data = datasets.load_diabetes(scaled=False)
        return Table(data.data, data.target, [], Schema.of_numbers(data.feature_names))
    if settings.name == "moons":
        return _table(*datasets.make_moons(settings.rows, noise=settings.noise, random_state=0))
    if settings.name == "circles":
        return _table(
            *datasets.make_circles(settings.rows, noise=settings.noise, factor=0.5, random_state=0)
        )
    data = getattr(datasets, f"load_{settings.name}")()
    classes = [str(name) for name in data.target_names]
    image = ImageFormat.of_axes(data.images.shape[1:], data.data) if "images" in data else None
    schema = Schema.of_numbers(data.feature_names, image)
    return Table(data.data, data.target, classes, schema, pixels=image is not None)


def _table(x: Array, labels: Array) -> Table:
    schema = Schema.of_numbers([f"x{index}" for index in range(x.shape[1])])
    return Table(x, *encode_labels(labels), schema)


def _fourier(settings: Fourier) -> Table:
    """Of variance 1 before the jitter, and with the same phases at every degree."""
    x = stream(0, "fourier rows").random((settings.rows, 1))
    phases = stream(0, "fourier phases").uniform(0, 2 * np.pi, settings.degree)
    terms = np.cos(2 * np.pi * x * np.arange(1, settings.degree + 1) + phases)
    jitter = stream(0, "fourier jitter").normal(0, settings.noise, settings.rows)
    y = terms.sum(axis=1) * np.sqrt(2 / settings.degree) + jitter
    return Table(x, y, [], Schema.of_numbers(["x"]))


def _ad_hoc(settings: AdHoc) -> tuple[Array, Array]:
    from qiskit_machine_learning.datasets import ad_hoc_data
    from qiskit_machine_learning.utils import algorithm_globals

    theirs = algorithm_globals.random_seed
    algorithm_globals.random_seed = 0
    x, y, _, _ = ad_hoc_data(settings.rows // 2, 0, settings.features, settings.gap, one_hot=False)
    algorithm_globals.random_seed = theirs
    # Its grid is sampled with replacement, and a repeat could fall on both sides of a split.
    first = np.sort(np.unique(x, axis=0, return_index=True)[1])
    return x[first], y[first]
