"""Limits on rows, which the report states too."""

MAX_KERNEL_ROWS = 20_000
# A simulator is asked about at most this many pairs of rows at a time when a trial is scored.
MOST_ANSWERS = 1 << 23
_BASELINE_CELLS = 4_000_000


def baseline_rows(features: int) -> int:
    """The most rows that a baseline trains on, so that an SVM does not outlast the study."""
    return min(MAX_KERNEL_ROWS, max(1000, _BASELINE_CELLS // features))
