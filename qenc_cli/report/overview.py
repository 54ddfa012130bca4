"""What `qenc run` prints. It makes no statistical test, which would keep a large sweep waiting."""

from collections import Counter

import pandas as pd

from qenc_cli.compare.study import Study
from qenc_cli.report import phrases
from qenc_cli.report.document import Block, Table
from qenc_cli.report.findings import MOST_DETAILED
from qenc_cli.report.sections import scores
from qenc_cli.report.tables import Cells, pivoted
from qenc_cli.report.words import joined

_MOST_ROWS = 40
_KEYS = ["variant", "cell", "entry"]


def blocks(study: Study) -> list[Block]:
    """The tables of scores or, if many settings of the data make those long, their summary."""
    tables = scores.tables(study)
    is_long = sum(len(table.rows) for table in tables) > _MOST_ROWS
    if not is_long or len(study.contexts) <= MOST_DETAILED:
        return list(tables)
    return [*_leaders(study), _ranges(study)]


def _leaders(study: Study) -> list[str]:
    rows = study.leading(study.scores)
    if rows.encoding.nunique() < 2:
        return []
    means = rows.groupby(["context", "encoding", "contender"])[study.metric].mean().round(9)
    best = means.groupby(["context", "encoding"]).max().unstack()
    is_top = best.eq(best.max(axis=1), axis=0)
    is_tied = is_top.sum(axis=1) != 1
    counts = Counter(is_top[~is_tied].idxmax(axis=1))
    shares = [f"{name} in {count:,}" for name, count in counts.most_common()]
    if is_tied.any():
        shares.append(f"no single encoding in {is_tied.sum():,}")
    where = f" under {study.headline}" if len(study.cells) > 1 else ""
    return [
        (
            f"Over {phrases.settings_of(study, len(best))}, the highest mean {study.metric_name}"
            f"{where} goes to {joined(shares)}. `qenc report` tests which leads are clear."
        )
    ]


def _range(study: Study, means: pd.Series) -> str:
    return f"{study.scale.text(means.median())} ({study.scale.span(means.min(), means.max())})"


def _ranges(study: Study) -> Table:
    rows = study.scores[study.scores.split == study.splits[0]]
    means = rows.groupby([*_KEYS, "context"], sort=False)[study.metric].mean()
    cells: Cells = {
        (variant, scores.cell_name(study, cell), entry): _range(study, of_settings)
        for (variant, cell, entry), of_settings in means.groupby(_KEYS, sort=False)
    }
    caption = (
        f"{phrases.metric_label(study)}: the median (lowest–highest) of the settings' means over "
        f"seeds.{scores.simulation_note(study, set(rows.cell))} `scores.csv` has every setting, "
        "and any baselines."
    )
    return pivoted("overview", caption, _KEYS, cells)
