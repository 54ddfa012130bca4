"""How scores are written: accuracies in percent, and R² as it is."""

from dataclasses import dataclass

from qenc_cli.compare.numbers import is_blank


@dataclass(frozen=True)
class Scale:
    """Scores are shown times `factor`, with `sign` after a score and `unit` after a difference."""

    factor: int
    digits: int
    sign: str
    unit: str
    # 0.05, in words.
    five_points: str

    def text(self, score: float) -> str:
        return "" if is_blank(score) else self._written(score, "")

    def amount(self, score: float) -> str:
        return self.text(score) + self.sign

    def change(self, difference: float) -> str:
        return self._written(difference, "+")

    def _written(self, value: float, plus: str) -> str:
        rounded = round(self.factor * value, self.digits) + 0.0
        return f"{rounded:{plus}.{self.digits}f}".replace("-", "−")

    def span(self, low: float, high: float) -> str:
        return (" to " if low < 0 else "–").join(map(self.text, (low, high)))

    def measured(self, name: str) -> str:
        """For a caption: `accuracy in %`."""
        return f"{name} in {self.sign}" if self.sign else name

    def titled(self, name: str) -> str:
        """For an axis: `accuracy (%)`."""
        return f"{name} ({self.sign})" if self.sign else name


PERCENT = Scale(100, 1, "%", " points", "five points")
AS_IT_IS = Scale(1, 3, "", "", "0.05")
METRIC_NAMES = {"accuracy": "accuracy", "balanced_accuracy": "balanced accuracy", "r2": "R²"}


def scale_of(metric: str) -> Scale:
    return AS_IT_IS if metric == "r2" else PERCENT
