"""Frames as read → a table, with a note of everything that was done to it."""

from collections import defaultdict
from math import prod

import numpy as np
import pandas as pd

from qenc_cli.arrays import Array
from qenc_cli.config.data import FileData
from qenc_cli.datasets import columns
from qenc_cli.datasets.table import MAX_CLASSES, Table, listing
from qenc_cli.errors import InputError


def clean(frames: list[pd.DataFrame], settings: FileData) -> Table:
    """The second frame, if there is one, is the test set."""
    source = frames[0].attrs["source"]
    frames = [_trimmed(frame) for frame in frames]
    names = list(frames[0].columns)
    if settings.label is None:
        raise InputError(f"`label` must name the class column of {source}: {listing(names, 25)}.")
    label = columns.find(settings.label, names, "`label` names", source)
    group = (
        None
        if settings.groups is None
        else columns.find(settings.groups, names, "`groups` names", source)
    )
    keep, drop, categorical = (
        [
            columns.find(column, names, f"`{key}` names", source)
            for column in getattr(settings, key) or ()
        ]
        for key in ("keep", "drop", "categorical")
    )
    wanted = [
        at for at in dict.fromkeys(keep or range(len(names))) if at not in (label, group, *drop)
    ]
    frame = _stacked(frames, [label, *wanted, *([] if group is None else [group])])
    missing = columns.MISSING if settings.missing is None else settings.missing
    notes = [f"Read {len(frame):,} rows of {len(names)} columns; the label is `{names[label]}`."]

    # A minus sign is a common name for a class.
    labels = columns.as_categories(frame[label], [text for text in missing if text != "-"])
    usable = labels.notna() & frame[wanted].notna().any(axis=1)
    if not usable.all():
        marks = frame[label][labels.isna()].dropna().astype("str").str.strip().unique()
        why = f" ({listing(marks)} counts as none; see `missing`)" if any(marks) else ""
        notes.append(f"Dropped {(~usable).sum():,} rows that have no label{why} or no feature.")
    frame, labels = frame[usable], labels[usable]
    in_training = frame.index.get_level_values(0) == source

    features: dict[int, pd.Series] = {}
    left_out: dict[str, list[str]] = defaultdict(list)
    decimal = frames[0].attrs.get("decimal", settings.decimal)
    for at in wanted:
        values = None
        if at not in categorical:
            if not keep and columns.is_text_id(frame[at], names[at]):
                left_out["ids"].append(names[at])
                continue
            values = columns.as_numbers(frame[at], names[at], missing, decimal)
        features[at] = columns.as_categories(frame[at], missing) if values is None else values
    pixels = settings.pixels
    if pixels is None:
        pixels = _share_a_unit([values[in_training] for values in features.values()])
    for at in list(features) if not keep and not pixels else ():
        reason = columns.why_useless(features[at][in_training], names[at])
        if reason and (at not in categorical or reason in ("empty", "constant")):
            left_out[reason].append(names[at] or f"column {at}")
            del features[at]
    notes += [f"Left out as {reason}: {listing(found)}." for reason, found in left_out.items()]
    if not features or frame.empty:
        raise InputError(
            f"{source} must have rows and a feature, but none is left. {' '.join(notes)}"
        )

    x, categories = _matrix(list(features.values()), in_training)
    y, classes = _classes(labels, names[label], source, settings)
    rows = _without_repeats(x, y, settings, notes)
    used = [names[at] or f"column {at}" for at in features]
    notes += _feature_notes(x[rows], used, categories, pixels)
    groups = None if group is None else _groups(frame[group], in_training, missing, source)[rows]
    test_from = int(in_training[rows].sum()) if len(frames) > 1 else None
    return Table(x[rows], y[rows], classes, used, categories, groups, test_from, pixels, notes)


def _trimmed(frame: pd.DataFrame) -> pd.DataFrame:
    """Without blank rows, and without the blank margins of a spreadsheet."""
    filled = frame.notna().to_numpy()
    named = np.array([bool(name) for name in frame.columns])
    return frame.iloc[filled.any(axis=1), named | filled.any(axis=0)]


def _stacked(frames: list[pd.DataFrame], wanted: list[int]) -> pd.DataFrame:
    """All frames' wanted columns, under their positions in the first; indexed by file and row."""
    names, sources = list(frames[0].columns), [frames[0].attrs["source"]]
    parts = [frames[0].iloc[:, wanted].set_axis(wanted, axis=1)]
    for frame in frames[1:]:
        theirs = list(frame.columns)
        sources.append(f"the test set in {frame.attrs['source']}")
        found = wanted
        if theirs != names:
            found = [
                columns.find(names[at], theirs, "the training file has", sources[-1])
                for at in wanted
            ]
        parts.append(frame.iloc[:, found].set_axis(wanted, axis=1))
    return pd.concat(parts, keys=sources)


def _share_a_unit(features: list[pd.Series]) -> bool:
    """Many columns from zero, most of which reach near the same top, are pixels."""
    if len(features) < 64 or not all(map(pd.api.types.is_numeric_dtype, features)):
        return False
    lows, tops = np.nan_to_num([(values.min(), values.max()) for values in features]).T
    return bool(lows.min() == 0 and tops.max() <= 255 and np.median(tops) >= tops.max() / 2)


def _matrix(features: list[pd.Series], in_training: Array) -> tuple[Array, dict[int, list[str]]]:
    x = np.empty((len(features[0]), len(features)), order="F")
    categories = {}
    for at, values in enumerate(features):
        if pd.api.types.is_numeric_dtype(values):
            x[:, at] = values
        else:
            # A test file's own categories come last, and so shift no other's number.
            parts = (values[rows].dropna().unique() for rows in (in_training, ~in_training))
            names = (one for part in parts for one in sorted(sorted(part), key=str.casefold))
            categories[at] = list(dict.fromkeys(names))
            x[:, at] = values.map({one: code for code, one in enumerate(categories[at])})
    return x, categories


def _classes(
    labels: pd.Series, name: str, source: str, settings: FileData
) -> tuple[Array, list[str]]:
    classes = list(labels.unique())
    numeric = all(map(columns.is_number, classes))
    numbers = [float(one.replace(",", ".").replace("−", "-")) for one in classes] if numeric else []
    fractional = any(number % 1 for number in numbers)
    many = len(classes) > min(MAX_CLASSES, max(20, len(labels) / 5))
    if (many and not settings.classes) or (fractional and len(classes) > 10):
        kind = "a continuous quantity" if numeric else "ids or free text"
        raise InputError(
            f"The label `{name}` of {source} must name a few classes, but its {len(classes):,} "
            f"values in {len(labels):,} rows look like {kind}. Name another column in `label`, "
            "or put the values into bins."
        )
    if numeric:
        classes = [one for _, one in sorted(zip(numbers, classes, strict=True))]
    else:
        classes = sorted(sorted(classes), key=str.casefold)
    return labels.map({one: code for code, one in enumerate(classes)}).to_numpy(int), classes


def _without_repeats(x: Array, y: Array, settings: FileData, notes: list[str]) -> Array:
    """A copy on each side of a split would flatter every model, unless repeats are natural."""
    repeated = pd.util.hash_pandas_object(pd.DataFrame(x).assign(y=y), index=False).duplicated()
    repeats, drop = int(repeated.sum()), settings.duplicates == "drop"
    if repeats and settings.duplicates == "auto":
        shares = (np.unique(column, return_counts=True)[1] / len(x) for column in x.T)
        by_chance = len(x) ** 2 / 2 * prod(float(share @ share) for share in shares)
        drop = by_chance < 1
    if repeats and drop:
        notes.append(f"Dropped {repeats:,} rows that repeat an earlier row.")
        return np.flatnonzero(~repeated)
    if repeats:
        why = "" if settings.duplicates == "keep" else ", as so few distinct values make likely"
        notes.append(f"Kept {repeats:,} rows that repeat an earlier row{why}.")
    return np.arange(len(x))


def _feature_notes(
    x: Array, names: list[str], categories: dict[int, list[str]], pixels: bool
) -> list[str]:
    notes = [
        f"Using {len(names):,} columns{' as pixels' if pixels else ''}: "
        f"{listing(names, 4 if pixels else 40)}."
    ]
    if categories:
        notes.append(f"One-hot encoded: {listing(names[at] for at in categories)}.")
    if gaps := int(np.isnan(x).sum()):
        notes.append(f"Filling {gaps:,} missing values from the training rows.")
    return notes


def _groups(values: pd.Series, in_training: Array, missing: tuple[str, ...], source: str) -> Array:
    text = columns.as_categories(values, missing)
    if text.isna().any():
        file, row = text.isna().idxmax()
        raise InputError(f"{file}, row {row}: the `groups` column must be filled, but is empty.")
    if shared := set(text[in_training]) & set(text[~in_training]):
        raise InputError(
            f"No group may be in both {source} and its test set, but {listing(sorted(shared))} is."
        )
    return pd.factorize(text)[0]
