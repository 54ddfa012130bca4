"""What the sections of a study's report are made from."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from qenc_cli.compare.comparison import Comparison
from qenc_cli.compare.study import Study
from qenc_cli.report.document import Block

# Past this many settings of the data, each gets a row in a table, and only the first its figures.
MOST_DETAILED = 3


@dataclass(frozen=True)
class Findings:
    """There is a comparison for each setting of the data, and at least one."""

    study: Study
    comparisons: list[Comparison]

    @property
    def detailed(self) -> list[Comparison]:
        is_few = len(self.comparisons) <= MOST_DETAILED
        return self.comparisons if is_few else self.comparisons[:1]

    def each(self, blocks: Callable[[Comparison, str], Iterable[Block]]) -> list[Block]:
        """The blocks of each detailed setting, which is given a suffix for its files' names."""
        return [
            block
            for number, comparison in enumerate(self.detailed, 1)
            for block in blocks(comparison, f"-{number}" if number > 1 else "")
        ]
