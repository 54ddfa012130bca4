"""A table's value as text. Apart from the labels, so that it needs no pandas."""

from math import isnan
from typing import Any


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, float) and isnan(value))


def number(value: Any, form: str = ".3g") -> str:
    if is_blank(value) or isinstance(value, str):
        return value if isinstance(value, str) else ""
    # Past this, all digits written out would claim a precision that the value lacks.
    is_whole = (value == int(value) or abs(value) >= 1000) and abs(value) <= 1e12
    text = f"{value:,.0f}" if is_whole and form[-1] == "g" else f"{value:{form}}"
    return text.replace("-", "−")
