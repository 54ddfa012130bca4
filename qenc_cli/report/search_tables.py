"""The tables of `qenc search`, and its test of the two claims about entanglement."""

from collections.abc import Iterator
from math import atanh, sqrt, tanh

import pandas as pd

from qenc_cli.compare import labels
from qenc_cli.compare.numbers import number
from qenc_cli.compare.scales import METRIC_NAMES, Scale, scale_of
from qenc_cli.report.document import Block, Table
from qenc_cli.results.snapshot import Results

_INDEXES = {"si": "SI", "hmi_per_row": "HMI per row", "dsi": "DSI"}
_LEAST_DATA_SETS = 5


def rows_of(results: Results) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`search` names a search apart from its seed, and `context` its data.

    `validation` and `test` are the scores, whatever the metric.
    """
    sweeps = results.manifest["search"]["sweeps"]
    frames = [
        labels.blank_unswept(results.table(name), sweeps) for name in ("front.csv", "rivals.csv")
    ]
    context = labels.varying(frames[0], labels.context_columns(sweeps)) or ["dataset"]
    search = context + labels.swept_in(sweeps, "search")
    front, rivals = (
        f.assign(context=labels.label(f, context), search=labels.label(f, search)) for f in frames
    )
    scores = {f"{split}_{metric_of(front)}": split for split in ("validation", "test")}
    for column, split in scores.items():
        front[split] = front[column]
        rivals[split] = rivals[column]
    return front, rivals


def metric_of(front: pd.DataFrame) -> str:
    return "r2" if "test_r2" in front else "accuracy"


def _scores(row: pd.Series, scale: Scale) -> list[str]:
    return [
        number(row.local_gates),
        number(row.cnots),
        scale.text(row.validation),
        scale.text(row.test),
    ]


def blocks(front: pd.DataFrame, rivals: pd.DataFrame) -> Iterator[Block]:
    if front.empty:
        yield "The search is incomplete. Run it again to finish it."
        return
    keys = ["search", "seed"]
    metric = metric_of(front)
    scale = scale_of(metric)
    noun = METRIC_NAMES[metric]
    chosen = front[front.recommended].set_index(keys)
    # With one feature there are no pairs, and the ZZ map is the Z map.
    zz = (
        rivals[rivals["name"].isin(["z", "zz full"])]
        .drop_duplicates(keys, keep="last")
        .set_index(keys)
        .loc[chosen.index]
    )
    svm = rivals[rivals.circuit.isna()].set_index(keys).loc[chosen.index]
    first = chosen.iloc[0]
    yield (
        f"For {chosen.index[0][0]}, seed {chosen.index[0][1]}, the recommended circuit is "
        f"{first.circuit}: "
        f"{number(first.cnots)} CNOTs and {number(first.local_gates)} local gates, with a test "
        f"{noun} of {scale.amount(first.test)}. The tuned full ZZ map has "
        f"{number(zz.cnots.iloc[0])} CNOTs and {scale.amount(zz.test.iloc[0])}, and the "
        f"{svm['name'].iloc[0].replace('svm', 'SVM')} {scale.amount(svm.test.iloc[0])}. Validation "
        "scores were used to pick among many circuits, so they are too high. Test scores were not."
    )
    if len(chosen) > 1:
        matched = (chosen.validation >= zz.validation) & (2 * chosen.cnots <= zz.cnots)
        parts = {"cnots": chosen.cnots, "zz cnots": zz.cnots}
        parts |= {
            f"{who} {what}": rows[what]
            for what in ("validation", "test")
            for who, rows in (("own", chosen), ("zz", zz))
        }
        means = pd.DataFrame(parts | {"svm": svm.test}).groupby("search", sort=False).mean()
        tally = matched.groupby("search", sort=False).agg(
            lambda seeds: f"{seeds.sum()} of {len(seeds)}"
        )
        header = [
            "Search",
            "CNOTs",
            "ZZ: CNOTs",
            "Validation",
            "ZZ: validation",
            "Test",
            "ZZ: test",
            "Classical: test",
            "Matched",
        ]
        caption = (
            "Recommended circuits beside the tuned full ZZ map, as means over seeds. Matched "
            "counts the "
            f"seeds in which it reaches that map's validation {noun} with at most half its CNOTs."
        )
        yield Table(
            "recommended",
            caption,
            header,
            [
                [
                    name,
                    *(f"{v:.1f}" for v in row.iloc[:2]),
                    *map(scale.text, row.iloc[2:]),
                    tally[name],
                ]
                for name, row in means.iterrows()
            ],
        )
        yield from _claims(front)
    circuits, maps = (
        rows[(rows.search == chosen.index[0][0]) & (rows.seed == chosen.index[0][1])]
        for rows in (front, rivals)
    )
    lines = [
        [row.circuit + (" (recommended)" if row.recommended else ""), *_scores(row, scale)]
        for _, row in circuits.iterrows()
    ]
    lines += [[row["name"], *_scores(row, scale)] for _, row in maps.iterrows()]
    caption = "That search's front, then the standard maps at their best scale. " + (
        "Scores are R²." if metric == "r2" else "Accuracies are in %; validation's is balanced."
    )
    yield Table("front", caption, ["Circuit", "Local gates", "CNOTs", "Validation", "Test"], lines)


def rank_correlation(a: pd.Series, b: pd.Series) -> tuple[float, float, float] | None:
    """Spearman's, with a 95% interval by Fisher's transform and Bonett and Wright's variance."""
    if min(a.nunique(), b.nunique()) < 2:
        return None
    r = float(a.rank().corr(b.rank()))
    centre = atanh(max(-0.9999, min(0.9999, r)))
    reach = 1.96 * sqrt((1 + r * r / 2) / (len(a) - 3))
    return r, tanh(centre - reach), tanh(centre + reach)


def _claims(front: pd.DataFrame) -> Iterator[Block]:
    """Data sets are the units: seeds of one data set are no independent evidence."""
    from scipy.special import stdtrit

    if front.context.nunique() < _LEAST_DATA_SETS:
        return
    searches = front.groupby(["search", "seed"], sort=False)
    best = front.loc[searches.validation.idxmax()].assign(
        mean_cnots=searches.cnots.mean().to_numpy()
    )
    if "objectives" in front:
        lines = []
        for name, rows, column in (
            ("Mean over the front", best, "mean_cnots"),
            ("Most accurate circuit", best, "cnots"),
            ("Recommended circuit", front[front.recommended], "cnots"),
        ):
            means = rows.pivot_table(column, "context", "objectives")
            gap = means.separate - means.weighted
            reach = stdtrit(len(gap) - 1, 0.975) * gap.sem()
            shown = [
                number(value, ".2f")
                for value in (means.separate.mean(), means.weighted.mean(), gap.mean())
            ]
            lines.append(
                [
                    name,
                    *shown,
                    f"{number(gap.mean() - reach, '.2f')} to {number(gap.mean() + reach, '.2f')}",
                ]
            )
        caption = (
            f"Do separate objectives keep more CNOTs? Means over {len(gap)} data sets, with a "
            "paired 95% t-interval."
        )
        yield Table(
            "objectives",
            caption,
            ["CNOTs of", "Separate", "Weighted", "Difference", "Interval"],
            lines,
        )
        best = best[best.objectives == "separate"]
    means = best.groupby("context")[["cnots", *_INDEXES]].mean()
    lines = []
    for column, name in _INDEXES.items():
        correlation = rank_correlation(means[column], means.cnots)
        shown = [number(value, ".2f") for value in correlation or ()]
        lines.append(
            [name, shown[0], f"{shown[1]} to {shown[2]}"]
            if correlation
            else [name, "undefined", ""]
        )
    caption = (
        "Do the indexes predict the CNOTs of the most accurate circuit? Spearman's correlation "
        f"over {len(means)} data sets, with a 95% interval."
    )
    yield Table("correlations", caption, ["Index", "Correlation", "Interval"], lines)
