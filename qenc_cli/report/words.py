"""Numbers and lists, as a report writes them."""

import re
from collections.abc import Iterable

from qenc_cli.compare.numbers import is_blank, number

# All control characters but the line feed, and those that reorder or break a line.
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """With control characters written out as in Python, so that names stay distinct."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def percent(fraction: float) -> str:
    return "" if is_blank(fraction) else f"{100 * fraction:.1f}"


def share(fraction: float) -> str:
    """In whole percent, and 100% only if nothing is lost."""
    return "100%" if fraction > 1 - 1e-9 else f"{min(99, round(100 * fraction))}%"


def sentences(*texts: str) -> str:
    return " ".join(filter(None, texts))


def p_value(p: float) -> str:
    return "" if is_blank(p) else "< 0.001" if p < 0.001 else f"{p:.3f}"


def in_units(value: float) -> str:
    """An error in the label's units, which may be of any size."""
    return number(float(f"{value:.3g}"))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def joined(names: Iterable[object], most: int = 8, conjunction: str = "and") -> str:
    shown = [str(name) for name in names]
    if len(shown) > most:
        shown[most - 1 :] = [f"{len(shown) - most + 1} more"]
    comma = "; " if any("," in name for name in shown) else ", "
    return f" {conjunction} ".join(filter(None, [comma.join(shown[:-1]), *shown[-1:]]))
