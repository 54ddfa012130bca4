"""What every encoding's settings say: its width, and what tuning may try or training learn."""

from bisect import bisect_right
from typing import Annotated, Any, Literal, Self

from pydantic import ValidationInfo, field_validator

from qenc_cli.config.base import (
    Added,
    Count,
    Named,
    Penalty,
    Positive,
    option,
)

MAX_AMPLITUDES = 4096
_LINEAR_QUBITS = 4
Moves = list[dict[str, Any]]


class EncodingSettings(Named):
    pca: Annotated[Count | None, Added(2, before=None)] = option(
        None, "the number of features for this encoding, in place of the study's"
    )

    @property
    def needs_unit_range(self) -> bool:
        """Whether features outside [0, 1] would mean nothing to it, whatever `scaling` says."""
        return False

    @property
    def is_learned(self) -> bool:
        """Whether it has weights that are trained on the labels."""
        return False

    @property
    def is_linear(self) -> bool:
        """Whether its angles are a learned map of any number of features."""
        return False

    def in_study(self, qubits: int | None) -> Self:
        """As it is built in a study, which prepares its features and may give it `qubits`."""
        return self.changed(pca=None)

    def n_qubits(self, features: int) -> int:
        return features

    def capacity(self, qubits: int, most: int) -> int:
        """How many features it holds on so many qubits, up to `most`; 0 if not even one."""
        return bisect_right(range(1, most + 1), qubits, key=self.n_qubits)

    def sizes(self, qubits: int, most: int) -> Moves:
        """What tuning tries on at most so many qubits; `pca` is the number of features."""
        widths = dict.fromkeys([qubits, -(-2 * qubits // 3), -(-qubits // 3), 1])
        counts = dict.fromkeys(self.capacity(width, most) for width in widths)
        return [{"pca": count} for count in counts if count]

    def shapes(self, features: int) -> Moves:
        """What tuning tries in place of `sizes`, when the number of features is given."""
        return []

    def choices(self) -> dict[str, tuple[Any, ...]]:
        """Further options that tuning tries, each with its likeliest value first."""
        return {}

    def is_set(self, *keys: str) -> bool:
        return bool(self.model_fields_set.intersection(keys))


class Scaled(EncodingSettings):
    scale: Positive = option(1.0, "the bandwidth: it multiplies the angles")
    trainable: Annotated[bool | Literal["linear"], Added(2, before=False)] = option(
        False, "true trains each angle's scale and offset; linear trains a map from all features"
    )
    qubits: Annotated[Count | None, Added(2, before=None)] = option(
        None,
        f"the width with `trainable: linear`; by default the study's `qubits`, or {_LINEAR_QUBITS}",
    )
    penalty: Annotated[Penalty, Added(2, before=1.0)] = option(
        "auto",
        "the strength of weight decay, if trainable; auto tries four values for a linear map",
    )

    @field_validator("qubits")
    @classmethod
    def _only_if_linear(cls, qubits: int, info: ValidationInfo) -> int:
        if info.data.get("trainable", "linear") != "linear":
            raise ValueError(
                "on an encoding it must go with `trainable: linear`, but that is not set. To "
                "limit any encoding, write `qubits` at the top of the config."
            )
        return qubits

    def keyed_options(self) -> dict[str, Any]:
        keyed = super().keyed_options()
        if self.penalty == "auto" and not self.is_linear:
            # It is then 1, which keys leave out.
            del keyed["penalty"]
        return keyed

    @property
    def is_learned(self) -> bool:
        return bool(self.trainable)

    @property
    def is_linear(self) -> bool:
        return self.trainable == "linear"

    @property
    def fixed(self) -> Self:
        """The encoding that `trainable` starts from."""
        return self.changed(trainable=False, qubits=None, penalty="auto")

    @property
    def mapped_features(self) -> int:
        """A linear map has the gates that `fixed` has for so many features."""
        return max(1, self.fixed.capacity(self.qubits or _LINEAR_QUBITS, MAX_AMPLITUDES))

    def in_study(self, qubits: int | None) -> Self:
        return self.changed(pca=None, qubits=(self.qubits or qubits) if self.is_linear else None)

    def n_qubits(self, features: int) -> int:
        return self._fixed_qubits(self.mapped_features if self.is_linear else features)

    def _fixed_qubits(self, features: int) -> int:
        return features
