"""What the circuit adds to a learned encoding's classical weights."""

from collections.abc import Iterator

from qenc_cli.compare.comparison import Comparison
from qenc_cli.compare.controls import gains
from qenc_cli.report import phrases
from qenc_cli.report.document import Block, Section, Table
from qenc_cli.report.findings import Findings


def section(findings: Findings) -> Section:
    return Section("What the circuit adds", findings.each(_blocks), in_terminal=True)


def _blocks(comparison: Comparison, suffix: str) -> Iterator[Block]:
    scale = comparison.study.scale
    rows = []
    for gain in gains(comparison.context):
        change = gain.change
        rows.append(
            [
                phrases.full_name(comparison, gain.contender),
                "classical head" if gain.is_classical else "no entanglement",
                scale.text(change.first),
                scale.text(change.second),
                f"{scale.change(change.mean)} ({' to '.join(map(scale.change, change.interval))})",
                ("ahead" if change.mean > 0 else "behind")
                if change.is_clear
                else "not clearly different",
            ]
        )
    caption = (
        f"{phrases.metric_label(comparison.study)} of each learned encoding beside its controls, "
        "on the same rows, with the gain's 95% interval. One control leaves out every entangling "
        "gate. The other, the classical head, trains the same linear map with tanh in place of "
        "the circuit."
    )
    header = ["Contender", "Control", "Score", "Control's score", "Gain", "Contender is"]
    yield Table(f"controls{suffix}", phrases.about(comparison, caption), header, rows, 2)
