"""Numbers as people write them: with decimal commas, separators of thousands, and units."""

import re
from collections.abc import Iterable

import pandas as pd

NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?inf(inity)?"
# With either mark, this is a thousand and more, or a little over one.
THREE_DIGITS_ON = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
_UNITS = "[$€£¥%]"
GROUPED = {
    ".": r"[-+]?[1-9]\d{0,2}([, ']\d{3})+(\.\d*)?",
    ",": r"[-+]?[1-9]\d{0,2}([. ']\d{3})+(,\d*)?",
}


def is_number(text: str) -> bool:
    return bool(re.fullmatch(NUMBER, text.replace(",", ".").replace("−", "-").lower()))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark of any number in which it cannot be a separator of thousands."""
    cells = list(cells)
    for mark in ",.":
        digits = rf"\d*[{mark}](\d\d?|\d{{4,}})|(0|\d{{4,}})[{mark}]\d+"
        grouped = rf"\d+([{'.' if mark == ',' else ','}]\d{{3}})+[{mark}]\d+"
        telling = re.compile(rf"[-+]?({digits}|{grouped})([eE][-+]?\d+)?")
        if any(mark in cell and telling.fullmatch(cell) for cell in cells):
            return mark
    return None


def shared_unit(text: pd.Series) -> str:
    """The one currency that these amounts have, or a percent sign that all of them have."""
    signs = text.str.extract(f"({_UNITS})", expand=False)
    units = signs.dropna().unique()
    return units[0] if len(units) == 1 and (units[0] != "%" or signs.notna().all()) else ""


def without_unit(text: pd.Series, unit: str) -> pd.Series:
    text = text.str.lower().str.replace("−", "-")
    if not unit:
        return text
    text = text.str.replace(rf"\s*{re.escape(unit)}\s*", "", regex=True)
    # Accountants put a negative amount in brackets.
    return text.str.replace(r"^\((.*)\)$", r"-\1", regex=True)


def ambiguous(text: pd.Series) -> pd.Series:
    """The cells whose mark could be of either kind, in a column where nothing settles it."""
    doubtful = text.str.fullmatch(THREE_DIGITS_ON)
    if text.str.fullmatch(r"[-+]?\d+(,\d{3}){2,}").any():
        return doubtful & False
    # 1.045 is a little over one, unless it stands among the likes of 955.
    return doubtful & (text.str.contains(",") | text.str.fullmatch(r"[-+]?[1-9]\d\d").any())


def as_python(text: pd.Series, decimal: str) -> pd.Series:
    """Numbers as Python writes them. Other cells stay as they are."""
    grouped = text.str.fullmatch(GROUPED[decimal])
    if decimal == "," and (text.str.fullmatch(r"[-+]?\d*\.\d+") & ~grouped).any():
        grouped &= False
    separators = "[. ']" if decimal == "," else "[, ']"
    text = text.mask(grouped, text.str.replace(separators, "", regex=True))
    return text.str.replace(",", ".") if decimal == "," else text
