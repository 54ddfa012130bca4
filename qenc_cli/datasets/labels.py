"""Labels and categories: which spellings are one name, their order, and a number's scale."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from qenc_cli.arrays import Array, Arrays

# Other spellings are slips if they have at most this share of the rows, or this many rows.
_SLIP_SHARE = 0.05
_SLIP_ROWS = 3


def number_text(value: object) -> str:
    """Text in which 3, 3.0 and 03 are the same."""
    text = str(value).strip()
    try:
        number = float(text)
    except ValueError:
        return text
    return str(int(number)) if number.is_integer() and abs(number) < 2**53 else text


def loose_spelling(text: str) -> str:
    """Without case, a final full stop or the form of a number. A single letter keeps its case."""
    return number_text(text).casefold().removesuffix(".") if len(text) > 1 else text


def spelling_groups(counts: Mapping[str, int]) -> list[list[str]]:
    """The texts that are spelled alike, commonest first."""
    alike: dict[str, list[str]] = defaultdict(list)
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        alike[loose_spelling(text)].append(text)
    return list(alike.values())


def are_slips(spellings: list[str], counts: Mapping[str, int]) -> bool:
    """A rare `yes` among `Yes` is a slip. `AA` beside as many `aa` is not."""
    usual = counts[spellings[0]]
    others = sum(counts[text] for text in spellings[1:])
    return others <= max(_SLIP_SHARE * (usual + others), min(_SLIP_ROWS, usual / 3))


def in_order(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: (name.casefold(), name))


def encode_labels(labels: Array) -> tuple[Array, list[str]]:
    values, y = np.unique(labels, return_inverse=True)
    return y, [number_text(value) for value in values]


def fit_label_scale(y: Array) -> Arrays:
    """Models learn standardised numbers, so that no default depends on the label's units."""
    return {
        "label_mean": np.array(y.mean()),
        "label_spread": np.array(y.std() if np.ptp(y) else 1.0),
    }


def standardised(fitted: Arrays, y: Array) -> Array:
    """Classes have no scale, and stay as they are."""
    return (y - fitted["label_mean"]) / fitted["label_spread"] if "label_mean" in fitted else y


def in_label_units(fitted: Arrays, y: Array) -> Array:
    """The inverse of `standardised`."""
    return y * fitted["label_spread"] + fitted["label_mean"] if "label_mean" in fitted else y
