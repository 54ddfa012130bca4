"""Keeps users' text apart in figures, also in a script that matplotlib's own font lacks."""

import re
from functools import cache
from typing import Any

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

from qenc_cli.report.words import printable

_DEFAULT = "DejaVu Sans"


@cache
def _characters(family: str) -> frozenset[int]:
    try:
        path = font_manager.findfont(font_manager.FontProperties(family=[family]))
        return frozenset(font_manager.get_font(path).get_charmap())
    # A font may have been removed since matplotlib listed it, or be one that it cannot draw.
    except (OSError, RuntimeError, ValueError):
        return frozenset()


@cache
def family_for(character: str) -> str | None:
    """An installed font that has the character."""
    if character.isascii() or ord(character) in _characters(_DEFAULT):
        return _DEFAULT
    regular = {
        font.name
        for font in font_manager.fontManager.ttflist
        # Last Resort has every character, as one box for each script.
        if font.weight == 400 and font.style == "normal" and not font.name.startswith("Last Resort")
    }
    return next((name for name in sorted(regular) if ord(character) in _characters(name)), None)


class Lettering:
    """What no installed font has gets a numbered stand-in, the same in all of a report."""

    def __init__(self) -> None:
        self._stand_ins: dict[str, str] = {}

    def mend(self, figure: Figure) -> str:
        """Change the figure's texts, and return a key to its stand-ins for the caption."""
        used: dict[str, str] = {}
        for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
            self._mend_ticks(axis, used)
        for text in figure.findobj(Text):
            drawn = self._drawable(text.get_text(), used)
            text.set_text(drawn)
            if len(families := _families(drawn)) > 1:
                text.set_fontfamily(families)
        key = ", ".join(f"{stand_in} is {text}" for text, stand_in in used.items())
        return key and f" No installed font has some names: {key}."

    def _mend_ticks(self, axis: Any, used: dict[str, str]) -> None:
        # Tick labels are made anew from the axis's formatter whenever it is drawn.
        written = axis.get_major_formatter().format_ticks(axis.get_majorticklocs())
        drawn = [self._drawable(label, used) for label in written]
        if drawn != written:
            axis.set_ticks(axis.get_majorticklocs(), drawn)
        if len(families := _families("".join(drawn))) > 1:
            axis.set_tick_params(labelfontfamily=families)

    def _drawable(self, text: str, used: dict[str, str]) -> str:
        def stand_in(run: re.Match[str]) -> str:
            used[run[0]] = self._stand_ins.setdefault(run[0], f"[{len(self._stand_ins) + 1}]")
            return used[run[0]]

        text = printable(text)
        lacking = "".join({character for character in text if not family_for(character)})
        return re.sub(f"[{lacking}]+(?: [{lacking}]+)*", stand_in, text) if lacking else text


def _families(text: str) -> list[str]:
    return list(dict.fromkeys([_DEFAULT, *filter(None, map(family_for, text))]))
