"""What the terminal shows: results on standard output, and all else on standard error."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TimeElapsedColumn
from rich.progress import Progress as Bars
from rich.table import Table as RichTable
from rich.text import Text

from qenc_cli.execution.budget import Bill
from qenc_cli.report.document import Block, Table
from qenc_cli.report.words import printable
from qenc_cli.study.progress import Progress, duration

_MOST_ROWS = 40
_LOG_SECONDS = 15
_LONGEST_SILENCE = 600
_PLAIN: dict[str, Any] = {"markup": False, "emoji": False, "highlight": False}


class _Console(Console):
    """Every string that rich prints passes through here, so no name can steer the terminal."""

    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(printable(text), **options)


out = _Console(**_PLAIN)
err = _Console(stderr=True, soft_wrap=True, **_PLAIN)


def show(blocks: Iterable[Block], most_rows: int = _MOST_ROWS) -> None:
    for block in blocks:
        if isinstance(block, str):
            out.print(block, end="\n\n", soft_wrap=not out.is_terminal)
        elif isinstance(block, Table) and block.rows:
            table = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
            for position, name in enumerate(block.header):
                table.add_column(
                    name, justify="left" if position < block.labels else "right", overflow="fold"
                )
            for row in block.rows[:most_rows]:
                table.add_row(*(cell.replace("\n", r"\n") for cell in row))
            out.print(block.caption, soft_wrap=not out.is_terminal)
            (out if out.is_terminal else _Console(width=250, **_PLAIN)).print(table)
            hidden = len(block.rows) - most_rows
            out.print(f"… and {hidden:,} more rows, in the report.\n" if hidden > 0 else "")


def pairs(lines: dict[str, str]) -> str:
    return "\n".join(f"{name + ':':<20}{value}" for name, value in lines.items())


class _Shown(Progress):
    def __init__(self, yes: bool, bars: Bars) -> None:
        super().__init__(yes)
        self._bars = bars
        self._started = monotonic()
        self._next_line: float = _LOG_SECONDS

    def say(self, text: str) -> None:
        err.print(text)

    def _bar(self, kind: str) -> Any:
        if not any(task.description == kind for task in self._bars.tasks):
            self._bars.add_task(kind, total=0, left="")
        return next(task for task in self._bars.tasks if task.description == kind)

    def expect(self, kind: str, count: int) -> None:
        if count:
            self._bars.update(self._bar(kind).id, total=self._bar(kind).total + count)

    def advance(self, kind: str, count: int) -> None:
        self._bars.advance(self._bar(kind).id, count)

    def forecast(self, seconds_left: float | None) -> None:
        left = "" if seconds_left is None else f"about {duration(seconds_left)} left"
        for bar in self._bars.tasks:
            self._bars.update(bar.id, left=left if bar is self._bars.tasks[-1] else "")
        elapsed = monotonic() - self._started
        if err.is_terminal or elapsed < self._next_line or not self._bars.tasks:
            return
        # A log gets its lines ever more rarely, so that a run of days fills no disk.
        self._next_line = elapsed + min(max(_LOG_SECONDS, elapsed / 4), _LONGEST_SILENCE)
        counts = (
            f"{bar.description}: {bar.completed:,.0f} of {bar.total:,.0f}."
            for bar in self._bars.tasks
        )
        err.print(f"{' '.join(counts)} {duration(elapsed)} so far{left and f', {left}'}.")

    def confirm(self, bill: Bill) -> bool:
        self._bars.stop()
        err.print(pairs(bill.lines()))
        if self.yes or not (sys.stdin and sys.stdin.isatty()):
            return self.yes
        err.print("Send this to IBM? [y/N] ", end="")
        return sys.stdin.readline().strip().lower() in ("y", "yes")


@contextmanager
def watching(yes: bool = False) -> Iterator[Progress]:
    columns = (
        "{task.description}",
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        "{task.fields[left]}",
    )
    with Bars(
        *columns, console=err, transient=True, disable=not err.is_terminal, redirect_stdout=False
    ) as bars:
        yield _Shown(yes, bars)
