"""What each command prints when it is done."""

from pathlib import Path
from typing import TYPE_CHECKING

from qenc_cli.cli.terminal import err, out, pairs, show
from qenc_cli.errors import InputError, RunError
from qenc_cli.report.document import Table
from qenc_cli.report.words import counted, joined
from qenc_cli.results.snapshot import Results

if TYPE_CHECKING:
    from qenc_cli.study.preview import Preview


def say(text: str) -> None:
    err.print(text)


def _stored(results: Results) -> None:
    say(f"Results are in {results.path}. For figures and statistics: qenc report {results.path}")


def study(results: Results) -> None:
    from qenc_cli.compare.study import Study
    from qenc_cli.report import score_tables

    found = Study(results)
    if found.splits:
        show(
            [
                *(score_tables.main(found, split) for split in found.splits),
                score_tables.baselines(found),
            ]
        )
    _stored(results)


def analysis(results: Results) -> None:
    from qenc_cli.report import analysis_tables

    show(analysis_tables.blocks(analysis_tables.rows_of(results)))
    _stored(results)


def search(results: Results) -> None:
    from qenc_cli.report import search_tables

    show(search_tables.blocks(*search_tables.rows_of(results)))
    _stored(results)


def reports(directory: Path, ranking_only: bool = False) -> None:
    """One study that cannot be read does not keep the others from their reports."""
    from qenc_cli.report import writing

    faults: list[Exception] = []
    for path in writing.studies(directory):
        try:
            document = writing.write(Results(path))
        except InputError as error:
            faults.append(error)
            continue
        except Exception as error:
            if path == directory:
                raise
            faults.append(RunError(f"The report of {path} failed: {type(error).__name__}: {error}"))
            continue
        out.print(document.title, style="bold", end="\n\n")
        shown = [
            b
            for s in document.sections
            if s.title in ("Answer", "Analysis", "Search")
            for b in s.blocks
        ]
        tables = {block.name: block for block in document.blocks if isinstance(block, Table)}
        if ranking_only and "summary" in tables:
            show([*(block for block in shown if isinstance(block, str)), tables["summary"]])
        else:
            show(
                [
                    *shown,
                    *(
                        table
                        for name, table in tables.items()
                        if name.startswith(("published", "resources"))
                    ),
                ]
            )
        say(f"The report is {path / 'report' / 'index.html'}")
    if faults:
        raise type(faults[0])("\n".join(map(str, faults)))


def preview(found: "Preview", limit: float | None) -> None:
    lines = {name: f"{len(values):,}: {joined(values)}" for name, values in found.axes.items()}
    minutes = found.seconds / 60
    time = (
        f"{found.seconds:.0f} s"
        if minutes < 2
        else f"{minutes:.0f} min"
        if minutes < 120
        else f"{minutes / 60:,.1f} h"
    )
    lines |= {
        "Trials": "{:,} of {:,} done, counting baselines".format(*found.trials),
        "Scores": "{:,} of {:,} done".format(*found.scores),
        "Estimated time": f"about {time} on {counted(found.workers, 'core')}",
        "Estimated memory": f"about {found.bytes / 1e9:.1f} GB",
    }
    out.print(pairs(lines), soft_wrap=True)
    if found.bill:
        out.print(f"\nOn hardware, at most:\n{pairs(found.bill.lines())}", soft_wrap=True)
        found.bill.require_within(limit)
