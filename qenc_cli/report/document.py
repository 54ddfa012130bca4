"""A report's contents, apart from the format that they are shown in. All text is plain text."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Table:
    """The first `labels` columns name the row; `name` is its LaTeX file's."""

    name: str
    caption: str
    header: list[str]
    rows: list[list[str]]
    labels: int = 1


@dataclass(frozen=True)
class Figure:
    """`draw` returns a matplotlib figure, and the caption says how to read it."""

    name: str
    caption: str
    draw: Callable[[], Any]


Block = str | Table | Figure


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block]


@dataclass(frozen=True)
class Document:
    title: str
    sections: list[Section] = field(default_factory=list)

    def add(self, title: str, blocks: Iterable[Block]) -> None:
        if found := [one for one in blocks if one and (not isinstance(one, Table) or one.rows)]:
            self.sections.append(Section(title, found))

    @property
    def blocks(self) -> list[Block]:
        return [block for section in self.sections for block in section.blocks]
