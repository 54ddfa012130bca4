"""How long work tells its caller what is happening. The command line overrides this silence."""

from qenc_cli.execution.budget import Bill


def duration(seconds: float) -> str:
    """In the unit that suits it, and no more exact than an estimate is."""
    if seconds < 100:
        return f"{max(1, seconds):.0f} s"
    if seconds < 6000:
        return f"{seconds / 60:.0f} min"
    hours = seconds / 3600
    return f"{hours:.1f} h" if hours < 10 else f"{float(f'{hours:.2g}'):,.0f} h"


class Progress:
    def __init__(self, yes: bool = False) -> None:
        self.yes = yes

    def say(self, text: str) -> None:
        """Something that the user should know."""

    def expect(self, kind: str, count: int) -> None:
        """So many more pieces of this kind of work are to come."""

    def advance(self, kind: str, count: int) -> None:
        """So many are done."""

    def forecast(self, seconds_left: float | None) -> None:
        """Called several times a second during work, with None if the time left is not known."""

    def confirm(self, bill: Bill) -> bool:
        return self.yes
