"""A drawn figure as PNG and PDF files. It imports little, so that a process starts quickly."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple
from unittest.mock import patch

import matplotlib
from fontTools import subset
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

_DPI = 200
_METADATA: dict[str, Any] = {"png": {"Software": None}, "pdf": {"CreationDate": None}}
_SETTINGS: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#E4E4E4",
    "legend.frameon": False,
    "lines.markersize": 4,
    "lines.linewidth": 1.4,
    "pdf.fonttype": 42,
    # A dollar sign in a label is a dollar sign.
    "text.parse_math": False,
}
# A PDF places each glyph itself, and trimming a font's rules for that would take most of its time.
_UNUSED_FONT_TABLES = ["GDEF", "GPOS", "GSUB", "MATH", "kern"]


class Saved(NamedTuple):
    """`files` are by their suffix."""

    files: dict[str, bytes]
    inches_wide: float


@contextmanager
def styled() -> Iterator[None]:
    """Figures must be both drawn and saved in here."""
    with (
        matplotlib.rc_context(_SETTINGS),
        warnings.catch_warnings(action="ignore", category=UserWarning),
    ):
        yield


def save(figure: Figure) -> Saved:
    files = {}
    # matplotlib has no setting for this, so fontTools' default is changed meanwhile.
    dropped = subset.Options().drop_tables + _UNUSED_FONT_TABLES
    with styled(), patch.object(subset.Options, "_drop_tables_default", dropped, create=True):
        box = None
        if figure.get_layout_engine() is None:
            figure.set_dpi(_DPI)
            box = figure.get_tightbbox(FigureCanvasAgg(figure).get_renderer()).padded(0.1)
        for suffix, metadata in _METADATA.items():
            buffer = io.BytesIO()
            figure.savefig(buffer, format=suffix, dpi=_DPI, metadata=metadata, bbox_inches=box)
            files[suffix] = buffer.getvalue()
            # The layout is settled, and working it out is half the time of drawing.
            figure.set_layout_engine(None)
    return Saved(files, int.from_bytes(files["png"][16:20]) / _DPI)


def warm_up() -> None:
    """Load the fonts and backends, in a process that is still waiting for its first figure."""
    figure = Figure((1, 1))
    figure.text(0, 0, "0")
    save(figure)
