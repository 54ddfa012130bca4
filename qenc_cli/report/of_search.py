"""The section that reports `qenc search`."""

from functools import partial

from qenc_cli.report import search_tables
from qenc_cli.report.document import Document, Figure
from qenc_cli.report.plots import fronts
from qenc_cli.results.provenance import convergence_note
from qenc_cli.results.snapshot import Results

_MOST_SHOWN = 20


def add(document: Document, results: Results) -> None:
    front, rivals = search_tables.rows_of(results)
    blocks = list(search_tables.blocks(front, rivals))
    if len(front):
        own, theirs = (rows[rows.seed == front.seed.iloc[0]] for rows in (front, rivals))
        names = own.search.unique()[:_MOST_SHOWN]
        shown = {name: (own[own.search == name], theirs[theirs.search == name]) for name in names}
        caption = (
            "The first seed's front, with the standard maps at their best scale: up and to the "
            "left is better."
        )
        blocks.insert(1, Figure("pareto", caption, partial(fronts.pareto, shown)))
    document.add("Search", [*blocks, convergence_note(results.manifest["search"])])
