"""Columns by name: finding one, and what a name says that a column is."""

import re
import unicodedata
from collections.abc import Sequence

from qenc_cli.config.data import ColumnRef
from qenc_cli.errors import InputError, suggest

_ID = re.compile(
    r"(.* )?(id|uuid)|(sample|record|case|serial) (number|no|nr)\.?|"
    r"index|idx|row ?(id|names?|number)?|no\.?|nr\.?|#|unnamed: 0|"
)
_SUBJECT = re.compile(
    r"(patient|subject|participant|speaker|person|user|customer|animal)"
    r"( ?(id|no|nr|number|code))?#?"
)
_CLOCK = re.compile(r"(.* )?(t|time|timestamp|date|datetime|day|epoch)( .*)?")
_PIXEL = re.compile(r"(pixel|px)[\d ]+")


def simplified(name: str) -> str:
    name = unicodedata.normalize("NFKC", name)
    return " ".join(name.strip(" '").replace("_", " ").casefold().split())


def position_of(column: ColumnRef, names: Sequence[str]) -> int | None:
    """A name as written wins, then one in another case or spacing, then a position."""
    text = str(column)
    for spelling in (str, simplified):
        matches = [index for index, name in enumerate(names) if spelling(name) == spelling(text)]
        if len(matches) > 1:
            raise InputError(f"Several columns are called `{text}`. Give a position: {matches}.")
        if matches:
            return matches[0]
    if re.fullmatch(r"-?\d+", text) and -len(names) <= int(text) < len(names):
        return int(text) % len(names)
    return None


def find(column: ColumnRef, names: Sequence[str], wanted_by: str, source: str) -> int:
    if (position := position_of(column, names)) is not None:
        return position
    if re.fullmatch(r"-?\d+", str(column)) or names[0] == "column 0":
        cure = f"Give a position from 0 to {len(names) - 1} (−1 is the last), or set `header`."
    else:
        cure = suggest(column, names)
    raise InputError(f"{source} has no column `{column}`, which {wanted_by}. {cure}")


def _words(name: str) -> str:
    return simplified(re.sub(r"(?<=[a-z])(?=I[dD]$)|[.\-](?=\w)", " ", name))


def names_a_subject(name: str) -> bool:
    return bool(_SUBJECT.fullmatch(_words(name)))


def names_an_id(name: str) -> bool:
    """No name at all counts too: pandas and R write their row names so."""
    return bool(_ID.fullmatch(_words(name))) or names_a_subject(name)


def names_a_clock(name: str) -> bool:
    return bool(_CLOCK.fullmatch(_words(name)))


def names_a_pixel(name: str) -> bool:
    return bool(_PIXEL.fullmatch(_words(name)))
