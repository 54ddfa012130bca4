"""Tables from scores and from cells of text."""

import pandas as pd

from qenc_cli.compare import alike
from qenc_cli.compare.numbers import number
from qenc_cli.compare.scales import scale_of
from qenc_cli.report.document import Table
from qenc_cli.report.words import counted

_MOST_COLUMNS = 6
_HEADINGS = {"context": "Data", "variant": "Model", "cell": "Scenario", "entry": "Encoding"}
Cells = dict[tuple[str, ...], str]
SPLIT_NAMES = {"test": "Test", "train": "Training"}


def spreads(rows: pd.DataFrame, keys: list[str], column: str) -> Cells:
    """The median over seeds, and the 5th to 95th percentile."""
    scale = scale_of(column)
    grouped = rows.groupby(keys, sort=False)[column]
    parts = (grouped.median(), grouped.quantile(0.05), grouped.quantile(0.95), grouped.size())
    return {
        key if isinstance(key, tuple) else (key,): scale.text(middle)
        + (f" ({scale.span(low, high)})" if size > 1 else "")
        for key, middle, low, high, size in zip(parts[0].index, *parts, strict=True)
    }


def pivoted(name: str, caption: str, heads: list[str], cells: Cells) -> Table:
    """The last of `heads` goes across, unless that makes too many columns."""
    used = [axis for axis in range(len(heads)) if any(key[axis] for key in cells)]
    sizes = {axis: len({key[axis] for key in cells}) for axis in used}
    across = used[-1] if used else 0
    if used and sizes[across] > _MOST_COLUMNS:
        across = min(
            used,
            key=lambda axis: (
                sizes[axis] == 1 or sizes[axis] > _MOST_COLUMNS,
                sizes[axis] == 1,
                sizes[axis],
            ),
        )
    down = [axis for axis in used if axis != across]
    columns = list(dict.fromkeys(key[across] for key in cells))
    lines: dict[tuple[str, ...], dict[str, str]] = {}
    for key, text in cells.items():
        lines.setdefault(tuple(key[axis] for axis in down), {})[key[across]] = text
    rows = [
        [*line, *(texts.get(column, "") for column in columns)] for line, texts in lines.items()
    ]
    return Table(
        name,
        caption,
        [*(_HEADINGS.get(heads[axis], heads[axis]) for axis in down), *columns],
        rows,
        len(down),
    )


def listed(
    name: str, caption: str, rows: pd.DataFrame, names: dict[str, str], values: dict[str, str]
) -> Table:
    """`names` and `values` map columns to their headings."""
    lines = rows[[*names, *values]].map(number).to_numpy().tolist()
    return Table(name, caption, [*names.values(), *values.values()], lines, len(names))


def extent(rows: pd.DataFrame) -> str:
    """How much these scores are of, such as `113 to 114 rows, 5 seeds`."""
    sizes = " to ".join(map(number, sorted({rows.samples.min(), rows.samples.max()})))
    return f"{sizes} rows, {counted(rows.seed.nunique(), 'seed')}"


def extent_notes(rows: pd.DataFrame) -> dict[str, str]:
    """For the name of each cell of one split: its `extent`, unless all cells are alike."""
    groups = alike.first_groups(rows)
    return {
        cell: f" ({extent(group)})" if len(groups) > 1 else ""
        for group in groups
        for cell in group.cell.unique()
    }
