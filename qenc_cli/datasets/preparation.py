"""From a table's rows to features: fill, one-hot encode, resize, standardise, project and scale.

What is fitted is a few plain arrays, so that it can be stored and applied to new rows.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from hashlib import sha256
from weakref import WeakValueDictionary

import numpy as np

from qenc_cli.arrays import Array, Arrays, stream
from qenc_cli.config.data import Pca, Scaling
from qenc_cli.datasets import outliers
from qenc_cli.datasets.labels import fit_label_scale, standardised
from qenc_cli.datasets.resizing import fit_resizing, resized, variance_kept
from qenc_cli.datasets.selection import forward_selection
from qenc_cli.datasets.splits import Split
from qenc_cli.datasets.table import Table, require_size
from qenc_cli.errors import InputError

# Fitted together, so that a sweep of PCA sizes fits once.
_COMPONENTS = 32
_COLUMNS = 6
# Rows that are projected at a time. As floats, this many images stay in the cache.
_BLOCK = 256
_VARIANCE_ROWS = 1000
_SMALL = 150_000


@dataclass(frozen=True)
class _FirstSteps:
    """What is done to the columns before PCA or selection."""

    clip_outliers: bool = False
    resize: int | str | None = None


class _Features(Mapping[str, Array]):
    """Each split's features, made when first needed: a baseline's fit needs no test row."""

    def __init__(self, table: Table, fitted: Arrays, rows: Arrays) -> None:
        self._rows = rows
        self._of = cache(lambda split: _features_of(table, fitted, rows[split]))

    def __getitem__(self, split: str) -> Array:
        return self._of(split)

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)


@dataclass(frozen=True, eq=False)
class Prepared:
    """By split. `y` is as models take it, and `labels` as the table holds it."""

    classes: list[str]
    fitted: Arrays
    rows: Arrays
    x: Mapping[str, Array]
    y: Arrays
    labels: Arrays
    groups: Array | None


def _expanded(fitted: Arrays, x: Array) -> Array:
    """Feature j is the column `source[j]`, or whether that column equals `category[j]`."""
    whole = len(fitted["source"]) == x.shape[1] and np.isnan(fitted["category"]).all()
    values = (x if whole else x[:, fitted["source"]]).astype(float)
    if x.dtype.kind == "f":
        np.copyto(values, fitted["fill"], where=np.isnan(values))
    if "limits" in fitted:
        values.clip(*fitted["limits"], out=values)
    one_hot = np.flatnonzero(~np.isnan(fitted["category"]))
    values[:, one_hot] = values[:, one_hot] == fitted["category"][one_hot]
    return values


def _columns(fitted: Arrays, x: Array) -> Array:
    values = _expanded(fitted, x)
    return resized(fitted, values) if "resize_height" in fitted else values


def _projected(fitted: Arrays, x: Array) -> Array:
    width = fitted["components"].shape[1] if "components" in fitted else None
    features = np.empty((len(x), width or _columns(fitted, x[:1]).shape[1]))
    for start in range(0, len(x), _BLOCK):
        rows = slice(start, start + _BLOCK)
        values = _columns(fitted, x[rows])
        if width:
            features[rows] = values @ fitted["components"] - fitted["offset"]
        else:
            np.divide(values, fitted["unit"], out=features[rows])
    return features


def transform(fitted: Arrays, x: Array) -> Array:
    features = _projected(fitted, x)
    if fitted["low"].any() or (fitted["span"] != 1).any():
        features -= fitted["low"]
        features /= fitted["span"]
    return features.clip(0, 1, out=features) if fitted["clip"] else features


# Seeds that fit the same, as on plain pixels, share the features of a fixed test set.
_in_use: WeakValueDictionary[object, Array] = WeakValueDictionary()


def _features_of(table: Table, fitted: Arrays, rows: Array) -> Array:
    key = (table, *fitted, *(sha256(part.tobytes()).digest() for part in (rows, *fitted.values())))
    if (features := _in_use.get(key)) is None:
        features = _in_use[key] = transform(fitted, table.x[rows])
    return features


def _fit_columns(table: Table, x: Array, clip_outliers: bool) -> Arrays:
    """Columns and categories that do not vary among these rows are left out; pixels all stay."""
    categorical = table.categories
    if table.pixels and not categorical:
        gaps = x.dtype.kind == "f" and np.isnan(x).any()
        fill = np.nan_to_num(np.nanmedian(x, axis=0)) if gaps else np.zeros(x.shape[1])
        source = np.arange(x.shape[1])
        unit = np.array(float(np.nanmax(x)) or 1.0)
        return {"source": source, "category": source * np.nan, "fill": fill, "unit": unit}
    features: list[tuple[int, float, float]] = []
    for position, column in enumerate(x.T):
        present = column[~np.isnan(column)]
        if not len(present) or present.min() == present.max():
            continue
        if position not in categorical:
            features.append((position, np.nan, float(np.median(present))))
            continue
        seen, counts = np.unique(present, return_counts=True)
        # One indicator says all about two categories.
        features += [
            (position, code, seen[counts.argmax()]) for code in seen[int(len(seen) == 2) :]
        ]
    if not features:
        raise InputError("Some column must vary among the training rows, but none does.")
    require_size(len(x), len(features), "The one-hot encoded data")
    source, category, fill = np.transpose(features)
    fitted = {"source": source.astype(int), "category": category, "fill": fill, "unit": np.ones(())}
    if clip_outliers:
        limits = np.tile([[-np.inf], [np.inf]], len(source))
        for feature in np.flatnonzero(np.isnan(category)):
            limits[:, feature] = outliers.limits(x[:, int(source[feature])])
        fitted |= {"limits": limits} if np.isfinite(limits).any() else {}
    return fitted


def _standardised(table: Table, fitted: Arrays, x: Array) -> tuple[Array, Array, Array]:
    """The columns as PCA and selection see them, and the centre and spread that gave them."""
    values = _columns(fitted, x)
    spread = fitted["unit"]
    centre = np.zeros(values.shape[1])
    if not table.pixels:
        # Indicators keep their scale, or a rare category would outweigh every measurement.
        deviations = values.std(axis=0)
        spread = np.where(np.isnan(fitted["category"]) & (deviations > 0), deviations, 1)
        centre = values.mean(axis=0)
        values -= centre
    values /= spread
    return values, centre, spread


@lru_cache(64)
def _fit_plain(table: Table, rows: bytes, first: _FirstSteps) -> Arrays:
    x = table.x[np.frombuffer(rows, np.intp)]
    fitted = _fit_columns(table, x, first.clip_outliers)
    if first.resize is None:
        return fitted
    assert table.schema.image is not None
    fitted |= fit_resizing(table.schema.image, first.resize)
    sample = _expanded(fitted, x[:: -(-len(x) // _VARIANCE_ROWS)])
    return fitted | {"variance": np.array([variance_kept(fitted, sample)])}


@lru_cache(64)
def _fit_pca(table: Table, rows: bytes, components: int, first: _FirstSteps) -> Arrays:
    from sklearn.decomposition import PCA

    fitted = _fit_plain(table, rows, first)
    values, centre, spread = _standardised(table, fitted, table.x[np.frombuffer(rows, np.intp)])
    count = min(components, *values.shape)
    solver = "covariance_eigh" if len(values) >= values.shape[1] else "full"
    if min(values.shape) > max(2000, 2 * count):
        solver = "arpack"
    pca = PCA(count, svd_solver=solver, copy=False, random_state=0).fit(values)
    # Components past the data's rank are rounding noise, which scaling would blow up.
    axes = pca.components_.T * (pca.explained_variance_ > 1e-12 * pca.explained_variance_[0])
    return fitted | {
        "components": axes / np.reshape(spread, (-1, 1)),
        "offset": (pca.mean_ + centre / spread) @ axes,
        "variance": pca.explained_variance_ratio_ * fitted.get("variance", 1),
    }


@lru_cache(256)
def _fit_selection(
    table: Table, rows: bytes, labelled: bytes | None, count: int, first: _FirstSteps
) -> Arrays:
    """By the labels of the rows `labelled`; with none, the columns stay in their order."""
    fitted = _fit_plain(table, rows, first)
    known = np.frombuffer(labelled or rows, np.intp)
    values, centre, spread = _standardised(table, fitted, table.x[known])
    columns = list(range(min(count, values.shape[1])))
    if labelled:
        columns = forward_selection(values, table.y[known], count, bool(table.classes))
    axes = (np.arange(values.shape[1])[:, None] == columns) / np.reshape(spread, (-1, 1))
    variances = values.var(axis=0)
    return fitted | {
        "components": axes,
        "offset": centre @ axes,
        "variance": variances[columns] / variances.sum() * fitted.get("variance", 1),
    }


def rows_to_fit(chosen: Split, fit_on: str) -> Array:
    parts = [chosen.train]
    if fit_on != "train":
        parts.append(chosen.other_classes)
    if fit_on == "all_rows":
        parts.append(chosen.past_first)
    return np.sort(np.concatenate(parts)).astype(np.intp)


def feature_count(table: Table, chosen: Split) -> int:
    """Before PCA."""
    return len(_fit_plain(table, rows_to_fit(chosen, "train").tobytes(), _FirstSteps())["source"])


def prepare(
    table: Table,
    chosen: Split,
    pca: Pca,
    scaling: Scaling,
    seed: int,
    labelled: Array | None = None,
) -> Prepared:
    """Columns are selected by the training rows at the positions `labelled`, by default by all.

    Recent results are kept, since every encoding and model asks for the same.
    """
    columns = pca.resized_features or table.x.shape[1]
    width = pca.components if isinstance(pca.components, int) else columns
    rows = len(chosen.train) + len(chosen.test)
    kept = _many if rows * width <= _SMALL else _few
    known = chosen.train if labelled is None else chosen.train[labelled]
    return kept(table, chosen, pca, scaling, seed, known.astype(np.intp).tobytes())


def _fit_features(
    table: Table, chosen: Split, pca: Pca, scaling: Scaling, seed: int, labelled: bytes
) -> Arrays:
    rows = rows_to_fit(chosen, pca.fit_on).tobytes()
    first = _FirstSteps(scaling.outliers == "clip", pca.resize)
    plain = _fit_plain(table, rows, first)
    if not isinstance(wanted := pca.components, int):
        return dict(plain)
    if pca.select:
        known = labelled if wanted < (pca.resized_features or len(plain["source"])) else None
        fitted = dict(_fit_selection(table, rows, known, max(wanted, _COLUMNS), first))
    else:
        fitted = dict(_fit_pca(table, rows, max(wanted, _COMPONENTS), first))
    signs = np.ones(wanted)
    if pca.signs == "random":
        signs = stream(seed, "signs").choice([-1.0, 1.0], wanted)
    for key in ("components", "offset"):
        # A rare category can leave one split with fewer features than the others.
        short = [(0, 0)] * (fitted[key].ndim - 1) + [(0, max(0, wanted - fitted[key].shape[-1]))]
        fitted[key] = np.pad(fitted[key], short)[..., :wanted] * signs
    return fitted | {"variance": fitted["variance"][:wanted]}


def _keeps_resized_image(pca: Pca) -> bool:
    is_whole = pca.components == "none" or (pca.select and pca.components == pca.resized_features)
    return pca.resize is not None and is_whole


def _fit_scaling(features: Array, name: str, are_images: bool) -> tuple[Array, Array]:
    """Where each feature's zero lies, and what its unit spans."""
    if name == "standard":
        return features.mean(axis=0), features.std(axis=0)
    if name == "shared" and are_images:
        # Pixels share their zero too: black stays black, and the picture stays a picture.
        darkest = min(0, features.min())
        return np.array(darkest, float), np.array(max(1, features.max()) - darkest, float)
    low = features.min(axis=0)
    span = np.ptp(features, axis=0)
    if name == "shared":
        # The widest fills [0, 1] and the others its middle, so distances keep their proportions.
        return low - (span.max() - span) / 2, np.full_like(span, span.max())
    return low, span


def _prepare(
    table: Table, chosen: Split, pca: Pca, scaling: Scaling, seed: int, labelled: bytes
) -> Prepared:
    fitted = _fit_features(table, chosen, pca, scaling, seed, labelled)
    low = np.zeros(())
    span = np.ones(())
    if scaling.name != "none":
        features = _projected(fitted, table.x[rows_to_fit(chosen, scaling.fit_on)])
        low, span = _fit_scaling(features, scaling.name, _keeps_resized_image(pca))
    fitted |= {
        "low": low,
        "span": np.where(span > 0, span, 1),
        "clip": np.array(scaling.name in ("minmax", "shared")),
    }
    if not chosen.classes:
        fitted |= fit_label_scale(chosen.y[chosen.train])
    rows = {"train": chosen.train, "test": chosen.test}
    labels = {name: chosen.y[part] for name, part in rows.items()}
    return Prepared(
        chosen.classes,
        fitted,
        rows,
        _Features(table, fitted, rows),
        {name: standardised(fitted, y) for name, y in labels.items()},
        labels,
        None if table.groups is None else table.groups[chosen.train],
    )


_many = lru_cache(512)(_prepare)
_few = lru_cache(2)(_prepare)
