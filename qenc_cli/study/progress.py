"""How long work tells its caller what is happening. The command line overrides this silence."""

from qenc_cli.execution.budget import Bill


class Progress:
    def __init__(self, yes: bool = False) -> None:
        self.yes = yes

    def say(self, text: str) -> None:
        """Something that the user should know."""

    def expect(self, kind: str, count: int) -> None:
        """So many more pieces of this kind of work are to come."""

    def advance(self, kind: str, count: int) -> None:
        """So many are done."""

    def confirm(self, bill: Bill) -> bool:
        return self.yes
