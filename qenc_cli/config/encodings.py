"""Settings for encodings. `qenc_cli.encodings.<name>.build` makes each one's circuit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import pi
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationInfo, field_validator

from qenc_cli.config.base import (
    Added,
    Circuit,
    ConfigError,
    Count,
    Entanglement,
    Index,
    Positive,
    Repeats,
    Settings,
    option,
)
from qenc_cli.config.encoding_base import MAX_AMPLITUDES, EncodingSettings, Moves, Scaled
from qenc_cli.config.sweeps import Section

_REPS = "how many times the block is repeated"
_PAIRS = "which qubits interact: a pattern, or listed pairs"
_PerQubit = Annotated[int, Field(ge=1, le=1000)]


class Basis(EncodingSettings):
    """Each feature is rounded to a few bits, with one qubit for each bit."""

    bits: Annotated[int, Field(ge=1, le=24)] = option(1, "bits for each feature")
    features: Count | None = option(None, "encode only this many features, from the first")
    split: Annotated[
        Annotated[tuple[Annotated[int, Field(ge=1, le=24)], ...], Field(min_length=1)] | None,
        Added(2, before=None),
    ] = option(None, "the bits for each feature in turn, in place of `bits` and `features`")
    levels: Annotated[Literal["uniform", "quantile"], Added(2, before="uniform")] = option(
        "uniform", "how values are binned; quantile puts equally many training rows in each level"
    )
    code: Annotated[Literal["binary", "thermometer"], Added(2, before="binary")] = option(
        "binary", "how a level is written; thermometer sets the first k bits for level k"
    )

    @property
    def needs_unit_range(self) -> bool:
        return True

    def bits_of(self, features: int) -> tuple[int, ...]:
        return self.split or (self.bits,) * (self.features or features)

    def n_qubits(self, features: int) -> int:
        return sum(self.bits_of(features))

    def capacity(self, qubits: int, most: int) -> int:
        return min(super().capacity(qubits, most), len(self.bits_of(most)))

    def sizes(self, qubits: int, most: int) -> Moves:
        if self.is_set("bits", "features", "split"):
            return [{"pca": self.capacity(qubits, most)}]
        return [{"pca": len(split), "split": split} for split in _splits(qubits, most)]

    def shapes(self, features: int) -> Moves:
        is_free = not self.is_set("bits", "features", "split")
        return [{"split": split} for split in _splits(features, features) if is_free]

    def choices(self) -> dict[str, tuple[Any, ...]]:
        return {"levels": ("quantile", "uniform"), "code": ("binary", "thermometer")}


def _splits(qubits: int, most: int) -> list[tuple[int, ...]]:
    """All the bits or half of them, shared among many features or few; the first get the spare."""
    splits = []
    for bits, counts in ((qubits, (3, 2, qubits, 4)), (-(-qubits // 2), (1, 2, 3))):
        for count in (min(count, bits, most) for count in counts):
            each, spare = divmod(bits, count)
            splits.append(tuple(min(8, each + (index < spare)) for index in range(count)))
    return list(dict.fromkeys(splits))


class Layered(Scaled):
    """An encoding that can take further features in further layers."""

    per_qubit: int

    def _fixed_qubits(self, features: int) -> int:
        return -(-features // self.per_qubit)

    def sizes(self, qubits: int, most: int) -> Moves:
        sizes = super().sizes(qubits, most)
        if self.is_set("per_qubit") or not sizes:
            return sizes
        denser = [
            {"pca": min(most, qubits * per_qubit), "per_qubit": per_qubit}
            for per_qubit in (2, 4)
            if per_qubit > self.per_qubit and most > qubits * per_qubit // 2
        ]
        return [size | {"per_qubit": self.per_qubit} for size in sizes] + denser

    def shapes(self, features: int) -> Moves:
        counts = [self.per_qubit, 2 * self.per_qubit]
        is_free = not (self.is_set("per_qubit") or self.is_learned) and features > counts[1]
        return [{"per_qubit": count} for count in counts if is_free]


class Rotation(Layered):
    """Two features on each qubit: RY, then RZ, by 2·asin(√x)."""

    per_qubit: Annotated[_PerQubit, Added(2, before=2)] = option(
        2, "features on each qubit; more than two adds layers, with CZ gates between them"
    )

    @property
    def needs_unit_range(self) -> bool:
        return True


class Amplitude(EncodingSettings):
    """The normalised row is the state: n qubits hold 2ⁿ features."""

    center: Annotated[bool, Added(2, before=False)] = option(
        False, "subtract the training rows' mean first"
    )
    constant: Annotated[float, Field(ge=0), Added(2, before=0.0)] = option(
        0.0, "append a constant, in units of a typical row's norm, so that the norm is not lost"
    )

    def n_qubits(self, features: int) -> int:
        return max(1, (features + bool(self.constant) - 1).bit_length())

    def sizes(self, qubits: int, most: int) -> Moves:
        """With room for the constant, if tuning may add it."""
        roomy = self if self.is_set("constant") else self.changed(constant=1.0)
        return EncodingSettings.sizes(roomy, qubits, min(most, MAX_AMPLITUDES - 1))

    def choices(self) -> dict[str, tuple[Any, ...]]:
        return {"constant": (1.0, 0.5, 2.0, 0.0), "center": (True, False)}


class Angle(Scaled):
    """One feature on each qubit, as a rotation by π·x."""

    axis: Literal["x", "y", "z"] = option(
        "y", "the axis of rotation; for z, a Hadamard gate comes first"
    )


class Z(Scaled):
    """Qiskit's Z feature map."""

    reps: Repeats = option(2, _REPS)


class ZZ(Z):
    """Qiskit's ZZ feature map."""

    entanglement: Entanglement = option("full", _PAIRS)


class Pauli(ZZ):
    """Qiskit's Pauli feature map."""

    paulis: Annotated[
        tuple[Annotated[str, Field(pattern="^[IXYZ]*[XYZ][IXYZ]*$")], ...], Field(min_length=1)
    ] = option(("Y", "ZZ"), "Pauli strings, such as Z or XY")


class Iqp(ZZ):
    """The higher-order map: H, then Z rotations by features and by their products."""


class Reupload(Layered, Z):
    """RY rotations by the features, repeated between fixed entanglers."""

    entanglement: Entanglement = option("linear", _PAIRS)
    per_qubit: Annotated[_PerQubit, Added(2, before=1)] = option(
        1, "features on each qubit, by RY and RZ in turn"
    )


class Chebyshev(Scaled):
    """RY by multiples of acos(2x − 1), so that ⟨Z⟩ is a Chebyshev polynomial."""

    degree: Annotated[int, Field(ge=1, le=24)] = option(
        1, "qubits for each feature, one for each degree"
    )

    def _fixed_qubits(self, features: int) -> int:
        return features * self.degree

    @property
    def needs_unit_range(self) -> bool:
        return True


class Block(Settings):
    features: Count | Annotated[tuple[Index, ...], Field(min_length=1)] | None = None
    encoding: Any

    @field_validator("encoding")
    @classmethod
    def _parse(cls, raw: Any, info: ValidationInfo) -> EncodingSettings:
        return ENCODING.single(raw, info.context)


class Hybrid(Scaled):
    """Blocks of features side by side, each with an encoding."""

    blocks: Annotated[tuple[Block, ...], Field(min_length=1)] | None = option(
        None, "by default, angle takes the first half of the features and amplitude the rest"
    )

    @field_validator("blocks")
    @classmethod
    def _learned_once(cls, blocks: tuple[Block, ...], info: ValidationInfo) -> tuple[Block, ...]:
        if info.data.get("trainable") and any(block.encoding.is_learned for block in blocks):
            raise ValueError("either the whole or its blocks must be trained, but both are.")
        return blocks

    @property
    def is_learned(self) -> bool:
        return super().is_learned or any(block.encoding.is_learned for block in self.blocks or ())

    @property
    def needs_unit_range(self) -> bool:
        return any(block.encoding.needs_unit_range for block in self.blocks or ())

    def blocks_for(self, features: int) -> Sequence[Block]:
        halves = [
            Block(encoding="angle", features=max(1, features // 2)),
            Block(encoding="amplitude"),
        ]
        return self.blocks or halves[:features]

    def _fixed_qubits(self, features: int) -> int:
        qubits = 0
        left = features
        for block in self.blocks_for(features):
            count = len(block.features) if isinstance(block.features, tuple) else block.features
            qubits += block.encoding.n_qubits(count or max(1, left))
            left -= count or left
        # No block takes any further feature.
        return qubits if left <= 0 else 2**31

    def sizes(self, qubits: int, most: int) -> Moves:
        """Given blocks leave no room for fewer features."""
        return super().sizes(qubits, most)[: 1 if self.blocks else None]


class CircuitFile(Scaled):
    """Your own OpenQASM 3 or QPY circuit, with one input for each feature."""

    name: str = "file"
    file: Circuit = Field(description="the circuit file")
    transform: Literal["none", "centered", "sqrt", "asin", "acos", "asin_sqrt"] = option(
        "none", "applied to each feature, in [0, 1], before `scale`"
    )
    scale: Positive = option(pi, "multiplies each input")
    weights: Annotated[
        str | Annotated[tuple[str, ...], Field(min_length=1)] | None, Added(2, before=None)
    ] = option(None, "the inputs, or vectors of inputs, that are trained weights and not features")

    @field_validator("weights")
    @classmethod
    def _learned_once(cls, weights: Any, info: ValidationInfo) -> Any:
        if info.data.get("trainable"):
            raise ValueError("it cannot go with `trainable`, but both are given. Remove one.")
        return weights

    @property
    def is_learned(self) -> bool:
        return super().is_learned or self.weights is not None

    @property
    def needs_unit_range(self) -> bool:
        return self.transform != "none"

    @field_validator("name")
    @classmethod
    def _no_other_name(cls, name: str) -> str:
        # The name picks the module that builds the circuit.
        if name != "file":
            raise ValueError(
                f"beside `file` it must be left out, but is `{name}`. To name your circuit in "
                f"tables, write `label: {name}`."
            )
        return name

    @property
    def title(self) -> str:
        return self.label or self.file.path.stem


class FromPython(EncodingSettings):
    """An `Encoding` or a Qiskit circuit, handed over from Python."""

    name: str = "python"
    given: Any = Field(exclude=True)

    @property
    def needs_unit_range(self) -> bool:
        return getattr(self.given, "input_range", None) is not None

    @property
    def is_learned(self) -> bool:
        return getattr(self.given, "weight_map", None) is not None

    def options(self) -> dict[str, Any]:
        return {}

    def __hash__(self) -> int:
        return id(self.given)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FromPython) and other.given is self.given


ENCODINGS: dict[str, type[Settings]] = {
    "basis": Basis,
    "rotation": Rotation,
    "amplitude": Amplitude,
    "angle": Angle,
    "z": Z,
    "zz": ZZ,
    "pauli": Pauli,
    "iqp": Iqp,
    "reupload": Reupload,
    "chebyshev": Chebyshev,
    "hybrid": Hybrid,
}


def _from_python(given: Any) -> Settings | None:
    # Copies, since compiled circuits are kept and the caller may go on editing.
    if hasattr(given, "circuit"):
        return FromPython(given=replace(given, circuit=given.circuit.copy()), label=given.label)
    if hasattr(given, "num_qubits"):
        return FromPython(given=given.copy(), label="custom")
    if isinstance(given, Mapping) and given.get("name") == "python" and "label" in given:
        raise ConfigError(
            ("encoding",),
            f"`{given['label']}` came from Python, and a study stores no code. Pass the encoding "
            "to `qenc_cli.run` again, which reuses the stored fits, or remove it from `encoding`.",
        )
    return None


ENCODING = Section("encoding", ENCODINGS, by_key=("file", CircuitFile), adopt=_from_python)
