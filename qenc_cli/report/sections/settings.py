"""Who wins in each setting of the data, if there are several."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from qenc_cli.compare import labels
from qenc_cli.compare.comparison import Comparison
from qenc_cli.report import phrases, recommendation
from qenc_cli.report.document import Block, Section, Table
from qenc_cli.report.findings import Findings
from qenc_cli.report.sections.answer import summary


def section(findings: Findings) -> Section:
    comparisons = findings.comparisons
    blocks: list[Block] = []
    if len(comparisons) > 1:
        blocks = [*_wins(comparisons), _winners(comparisons), *findings.each(_later_answer)]
    return Section("Each setting", blocks, in_terminal=True)


def _later_answer(comparison: Comparison, suffix: str) -> list[Block]:
    """The first setting's answer opens the report."""
    return [*recommendation.of_one(comparison), summary(comparison, suffix)] if suffix else []


def _order(comparison: Comparison) -> str:
    return " > ".join(leader.encoding for leader in comparison.verdict.encodings)


def _wins(comparisons: Sequence[Comparison]) -> Iterator[Table]:
    study = comparisons[0].study
    columns = study.context_columns
    kept = [column for column in columns if study.sweeps.get(column, column) != "dataset"]
    if not 0 < len(kept) < len(columns) or len(study.encodings) == 1:
        return
    by_preparation: dict[str, list[Comparison]] = defaultdict(list)
    first_rows = study.scores.drop_duplicates("context").set_index("context")
    names = labels.label(first_rows, kept)
    for comparison in comparisons:
        by_preparation[names[comparison.context.name]].append(comparison)
    rows = []
    for name, members in by_preparation.items():
        highest = Counter(comparison.verdict.top.encoding for comparison in members)
        clear = Counter(comparison.clear_winner for comparison in members)
        order, times = Counter(map(_order, members)).most_common(1)[0]
        counts = [f"{highest[encoding]} ({clear[encoding]})" for encoding in study.encodings]
        rows.append([name, *counts, f"{order} ({times})"])
    caption = "How many data sets each encoding scores highest on. In brackets: its clear wins."
    yield Table("wins", caption, ["Setting", *study.encodings, "Commonest order"], rows)


def _winners(comparisons: Sequence[Comparison]) -> Table:
    order = comparisons[0].study.context_names
    rows = [
        [
            comparison.context.name,
            comparison.pick.name if comparison.verdict.recommended else "none",
            ", ".join(comparison.may_be_best),
            _order(comparison),
            phrases.where_scored(comparison),
            comparison.study.scale.text(comparison.pick.score),
        ]
        for comparison in sorted(comparisons, key=lambda each: order.index(each.context.name))
    ]
    metric = phrases.metric_phrase(comparisons[0].study)
    caption = (
        f"Each setting is ranked separately. The score is the recommended contender's {metric}, or "
        "else the top scorer's, corrected for the luck of being picked."
    )
    header = ["Data", "Recommended", "May be best", "Order", "Scored", "Score"]
    return Table("winners", caption, header, rows, 5)
