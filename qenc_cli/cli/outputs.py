"""What each command prints when it is done."""

from pathlib import Path
from typing import TYPE_CHECKING

from qenc_cli.cli.terminal import err, out, pairs, show
from qenc_cli.errors import InputError, RunError
from qenc_cli.report.words import counted, joined
from qenc_cli.results.snapshot import Results
from qenc_cli.study.progress import duration

if TYPE_CHECKING:
    from qenc_cli.study.preview import Preview


def say(text: str) -> None:
    err.print(text)


def _stored(results: Results) -> None:
    say(f"Results are in {results.path}. For figures and statistics: qenc report {results.path}")


def study(results: Results) -> None:
    from qenc_cli.compare.study import Study
    from qenc_cli.report import overview

    show(overview.blocks(Study(results)))
    _stored(results)


def analysis(results: Results) -> None:
    from qenc_cli.report import analysis_tables

    show(
        analysis_tables.blocks(
            analysis_tables.rows_of(results), analysis_tables.classes_of(results)
        )
    )
    _stored(results)


def search(results: Results) -> None:
    from qenc_cli.report import search_tables

    show(search_tables.blocks(*search_tables.rows_of(results)))
    _stored(results)


def reports(
    directory: Path, ranking_only: bool = False, setting: str | None = None, jobs: int | None = None
) -> None:
    """One study that cannot be read does not keep the others from their reports.

    With `ranking_only`, the terminal gets just the answer and its table.
    """
    from qenc_cli.report import writing

    faults: list[Exception] = []
    for path in writing.studies(directory):
        try:
            document = writing.write(Results(path), setting, jobs)
        except InputError as error:
            faults.append(error)
            continue
        except Exception as error:
            if path == directory:
                raise
            faults.append(RunError(f"The report of {path} failed: {type(error).__name__}: {error}"))
            continue
        out.print(document.title, style="bold", end="\n\n")
        show(document.for_terminal(ranking_only))
        say(f"The report is {path / 'report' / 'index.html'}")
    if faults:
        raise type(faults[0])("\n".join(map(str, faults)))


def preview(plan: "Preview") -> None:
    lines = {name: joined(values) for name, values in plan.axes.items()}
    lines |= {
        "Trials": "{:,} of {:,} done, counting baselines".format(*plan.trials),
        "Scores": "{:,} of {:,} done".format(*plan.scores),
        "Estimated time": f"about {duration(plan.seconds)} on {counted(plan.workers, 'core')}",
        "Estimated memory": f"about {plan.bytes / 1e9:.1f} GB",
    }
    out.print(pairs(lines), soft_wrap=True)
    if plan.advice:
        out.print(f"\n{plan.advice}", soft_wrap=True)
    if plan.bill:
        out.print(f"\nOn hardware, at most:\n{pairs(plan.bill.lines())}", soft_wrap=True)
        plan.bill.require_within()
