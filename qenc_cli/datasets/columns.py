"""One column at a time: finding it by name, and telling numbers, categories and ids apart."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from qenc_cli.config.data import Column
from qenc_cli.datasets.table import number_text
from qenc_cli.errors import InputError, suggest

MISSING = ("na", "n/a", "nan", "null", "?", "#n/a", "<na>", "-", ".", "–", "—")
_MOST_CATEGORIES = 100
_ID_NAME = re.compile(
    r"(.* )?(id|uuid)|(sample|record|case|serial) (number|no|nr)\.?|"
    r"index|idx|row ?(id|names?|number)?|no\.?|nr\.?|#|unnamed: 0"
)
_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?inf(inity)?"
_GROUPED = {
    ".": r"[-+]?[1-9]\d{0,2}([, ']\d{3})+(\.\d*)?",
    ",": r"[-+]?[1-9]\d{0,2}([. ']\d{3})+(,\d*)?",
}


def simplified(name: str) -> str:
    name = unicodedata.normalize("NFKC", name)
    return " ".join(name.strip(" '").replace("_", " ").casefold().split())


def is_number(text: str) -> bool:
    return bool(re.fullmatch(_NUMBER, text.replace(",", ".").replace("−", "-").lower()))


def position_of(column: Column, names: Sequence[str]) -> int | None:
    """A name as written wins, then one in another case or spacing, then a position."""
    text = str(column)
    for same in (str, simplified):
        if len(found := [at for at, name in enumerate(names) if same(name) == same(text)]) > 1:
            raise InputError(f"Several columns are called `{text}`. Give a position: {found}.")
        if found:
            return found[0]
    if re.fullmatch(r"-?\d+", text) and -len(names) <= int(text) < len(names):
        return int(text) % len(names)
    return None


def find(column: Column, names: Sequence[str], wanted_by: str, source: str) -> int:
    if (position := position_of(column, names)) is not None:
        return position
    if re.fullmatch(r"-?\d+", str(column)) or names[0] == "column 0":
        cure = f"Give a position from 0 to {len(names) - 1} (−1 is the last), or set `header`."
    else:
        cure = suggest(column, names)
    raise InputError(f"{source} has no column `{column}`, which {wanted_by}. {cure}")


def as_text(values: pd.Series, missing: Sequence[str]) -> pd.Series:
    text = values.astype("str").str.normalize("NFKC").str.strip()
    return text.mask(text.str.casefold().isin(["", *map(str.casefold, missing)]))


def as_categories(values: pd.Series, missing: Sequence[str]) -> pd.Series:
    """Spellings that differ only in case or in a number's form become the commonest one."""
    text = as_text(values, missing)
    usual: dict[str, str] = {}
    spellings = {
        one: usual.setdefault(category_key(one), number_text(one))
        for one in text.value_counts().index
    }
    return text.map(spellings).astype("str")


def category_key(text: str) -> str:
    # Single letters keep their case: a and A may well be two classes.
    return (
        " ".join(number_text(text).casefold().removesuffix(".").split()) if len(text) > 1 else text
    )


def as_numbers(
    values: pd.Series, name: str, missing: Sequence[str], decimal: str | None
) -> pd.Series | None:
    """The column as floats, or None if it is text. Its index is (file, row)."""
    if pd.api.types.is_numeric_dtype(values):
        numbers = values.astype(float)
        numbers = numbers.mask(
            numbers.isin([float(m) for m in missing if re.fullmatch(_NUMBER, m)])
        )
    else:
        text = as_text(values, missing).dropna()
        plain = _plain(text, name, decimal)
        valid = plain.str.fullmatch(_NUMBER)
        if len(text) and not _is_meant_as_numbers(plain, valid):
            return None
        if not valid.all():
            raise InputError(
                f"{_place(valid.idxmin())}: `{name}` must hold numbers, but this is "
                f"`{text[~valid].iloc[0]}`. Correct it, list it under `missing`, or list the "
                "column under `categorical` or `drop`."
            )
        numbers = plain.astype(object).astype(float).reindex(values.index)
    if (huge := numbers.abs() > 1e150).any():
        raise InputError(
            f"{_place(huge.idxmax())}: `{name}` must be finite, but is {numbers[huge].iloc[0]}. "
            "Correct it, or leave the cell empty."
        )
    return numbers


def _is_meant_as_numbers(text: pd.Series, valid: pd.Series) -> bool:
    """Amounts with units, or measurements among "not detected", are no categories."""
    numeric = valid | text.str.fullmatch(r"\W?[-+]?\d+\.\d+ ?\D{0,6}")
    amounts = text[valid | text.str.fullmatch(r"\W{0,2}\d[\d,.]* ?\D{0,6}")].nunique()
    return bool(2 * numeric.sum() > len(text) or amounts > max(10, text.nunique() / 2))


def _plain(text: pd.Series, name: str, decimal: str | None) -> pd.Series:
    """Numbers as Python writes them. `decimal` is the file's mark, where that is known."""
    text = text.str.lower().str.replace("−", "-")
    if text.str.endswith("%").all():
        text = text.str.removesuffix("%").str.strip()
    either = text.str.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}")
    if decimal is None:
        commas = text.str.fullmatch(r"[-+]?\d*,\d+(e[-+]?\d+)?") & ~either
        points = text.str.fullmatch(r"[-+]?[\d,]*\.\d+|[-+]?\d+(,\d{3}){2,}")
        if either.any() and not (commas.any() or points.any()):
            raise InputError(
                f"{_place(either.idxmax())}: the comma in `{text[either].iloc[0]}` of `{name}` may "
                'mark decimals or thousands. Set `decimal: ","` or `decimal: "."`.'
            )
        decimal = "," if commas.any() and not points.any() else "."
    grouped = text.str.fullmatch(_GROUPED[decimal])
    if decimal == "," and (text.str.fullmatch(r"[-+]?\d*\.\d+") & ~grouped).any():
        grouped &= False
    separators = "[. ']" if decimal == "," else "[, ']"
    text = text.mask(grouped, text.str.replace(separators, "", regex=True))
    return text.str.replace(",", ".") if decimal == "," else text


def _place(index: tuple[str, int]) -> str:
    return f"{index[0]}, row {index[1]}"


def why_useless(values: pd.Series, name: str) -> str | None:
    """Why a column is no feature, if it is not."""
    present = values.dropna()
    distinct = present.nunique()
    if distinct == 0:
        return "empty"
    if distinct == 1:
        return "constant"
    if not pd.api.types.is_numeric_dtype(values):
        if distinct > _MOST_CATEGORIES or distinct > max(10, len(present) / 2):
            return "ids or free text"
    elif (present % 1 != 0).any():
        return None
    elif len(present) >= 10 and distinct >= 0.9 * len(present):
        steps = np.diff(np.sort(present.unique()))
        if np.mean(steps == 1) >= 0.9 or not name:
            return "row numbers"
    return "ids" if _is_id_name(name) and distinct > 10 else None


def _is_id_name(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=I[dD]$)|[.\-](?=\w)", " ", name)
    return bool(_ID_NAME.fullmatch(simplified(words)))


def is_text_id(values: pd.Series, name: str) -> bool:
    """Ids such as 17 and 17b, which must not be taken for numbers with a stray word."""
    is_text = not pd.api.types.is_numeric_dtype(values)
    return is_text and _is_id_name(name) and values.nunique() > 0.9 * len(values)
