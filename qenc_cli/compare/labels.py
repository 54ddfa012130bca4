"""Names for rows, from just those columns that tell them apart."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from qenc_cli.compare.names import CLASSIFIERS, Names
from qenc_cli.compare.numbers import is_blank, number

# These are shown as a bare value; the others after their name.
_BARE = ("dataset", "encoding", "model", "scenario", "device", "classes")
_OWNERS = ("dataset", "encoding", "model", "scenario", "device")


def _part(column: str, value: Any, names: Names) -> str:
    text = number(value, ".6g")
    if column in _BARE:
        return names.model(text) if column == "model" else text
    return (
        f"{text} shots".replace("exact shots", "exact") if column == "shots" else f"{column}={text}"
    )


def label(frame: pd.DataFrame, columns: Sequence[str], names: Names = CLASSIFIERS) -> pd.Series:
    if not columns or frame.empty:
        return pd.Series("", frame.index, dtype="str")
    group = frame.groupby(list(columns), dropna=False, sort=False).ngroup()
    first = frame.loc[group.drop_duplicates().index, list(columns)]
    texts = [
        ", ".join(_part(c, v, names) for c, v in zip(columns, row, strict=True) if not is_blank(v))
        for row in first.itertuples(index=False)
    ]
    return group.map(dict(zip(group[first.index], texts, strict=True))).astype("str")


def varying(frame: pd.DataFrame, columns: Sequence[str]) -> list[str]:
    return [column for column in columns if frame[column].nunique() > 1]


def swept_in(sweeps: Mapping[str, str], *sections: str) -> list[str]:
    return [column for column, section in sweeps.items() if section in sections]


def context_columns(sweeps: Mapping[str, str]) -> list[str]:
    """What makes a different problem, rather than a different way to solve it."""
    return [
        "dataset",
        *swept_in(sweeps, "dataset"),
        "pca",
        *swept_in(sweeps, "pca", "qubits", "scaling"),
    ]


def blank_unswept(frame: pd.DataFrame, sweeps: Mapping[str, str]) -> pd.DataFrame:
    """Blank an option for a thing that does not sweep it, so that labels leave it out."""
    blanked = {}
    for column, section in sweeps.items():
        if section in _OWNERS and {column, section} <= set(frame):
            distinct = frame.groupby(section, dropna=False)[column].transform("nunique")
            blanked[column] = frame[column].where((distinct > 1) | frame[section].isna())
    return frame.assign(**blanked)
