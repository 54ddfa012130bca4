"""The section that reports `qenc search`."""

from functools import partial

from qenc_cli.report import search_tables
from qenc_cli.report.document import Figure, Section
from qenc_cli.report.plots import fronts
from qenc_cli.results.provenance import convergence_note
from qenc_cli.results.snapshot import Results

_MOST_SHOWN = 20


def section(results: Results) -> Section:
    front, rivals = search_tables.rows_of(results)
    blocks = list(search_tables.blocks(front, rivals))
    if len(front):
        circuits, maps = (rows[rows.seed == front.seed.iloc[0]] for rows in (front, rivals))
        names = circuits.search.unique()[:_MOST_SHOWN]
        shown = {
            name: (circuits[circuits.search == name], maps[maps.search == name]) for name in names
        }
        caption = (
            "The first seed's front, with the standard maps at their best scale: up and to the "
            "left is better."
        )
        blocks.insert(
            1,
            Figure(
                "pareto", caption, partial(fronts.pareto, shown, search_tables.metric_of(front))
            ),
        )
    note = convergence_note(results.manifest["search"])
    return Section("Search", [*blocks, note], in_terminal=True)
