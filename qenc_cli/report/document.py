"""A report's contents, apart from the format that they are shown in. All text is plain text."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

# A longer table would push the answer off the screen.
_MOST_ROWS_AFTER_ANSWER = 15


@dataclass(frozen=True)
class Table:
    """The first `labels` columns name the row; `name` is its LaTeX file's.

    With `in_terminal`, `qenc report` prints it whatever its section says, if it is short.
    """

    name: str
    caption: str
    header: list[str]
    rows: list[list[str]]
    labels: int = 1
    in_terminal: bool = False


@dataclass(frozen=True)
class Figure:
    """`draw` returns a matplotlib figure, and the caption says how to read it."""

    name: str
    caption: str
    draw: Callable[[], Any]


Block = str | Table | Figure


@dataclass(frozen=True)
class Section:
    """An answer stands open on the page, and every command prints it. The others are folded.

    `qenc report` also prints those that are `in_terminal`.
    """

    title: str
    blocks: list[Block]
    is_answer: bool = False
    in_terminal: bool = False


@dataclass(frozen=True)
class Document:
    title: str
    sections: list[Section] = field(default_factory=list)

    def add(self, section: Section) -> None:
        """Without its empty texts and tables, and not at all if nothing is left."""
        blocks = [
            block
            for block in section.blocks
            if block and (not isinstance(block, Table) or block.rows)
        ]
        if blocks:
            self.sections.append(replace(section, blocks=blocks))

    def for_terminal(self, answer_only: bool) -> Iterator[Block]:
        has_answer = any(section.is_answer for section in self.sections)
        for section in self.sections:
            for block in section.blocks:
                is_marked = section.in_terminal or (isinstance(block, Table) and block.in_terminal)
                is_long = isinstance(block, Table) and len(block.rows) > _MOST_ROWS_AFTER_ANSWER
                is_left_out = answer_only or (has_answer and is_long)
                if section.is_answer or (is_marked and not is_left_out):
                    yield block

    @property
    def blocks(self) -> list[Block]:
        return [block for section in self.sections for block in section.blocks]
