"""Settings for encodings. `qenc_cli.encodings.<name>.build` makes each one's circuit."""

from dataclasses import replace
from math import pi
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationInfo, field_validator

from qenc_cli.config.base import (
    Circuit,
    Count,
    Entanglement,
    Index,
    Named,
    Positive,
    Repeats,
    Settings,
    option,
)
from qenc_cli.config.sweeps import Section

_REPS = "how many times the block is repeated"
_PAIRS = "which qubits interact: a pattern, or listed pairs"


class EncodingSettings(Named):
    @property
    def needs_unit_range(self) -> bool:
        """Whether features outside [0, 1] would mean nothing to it, whatever `scaling` says."""
        return False


class Scaled(EncodingSettings):
    scale: Positive = option(1.0, "the bandwidth")


class Basis(EncodingSettings):
    """Each feature is rounded to a few bits, one qubit a bit."""

    bits: Annotated[int, Field(ge=1, le=24)] = option(1, "bits for each feature")
    features: Count | None = option(None, "encode only the first so many features")

    @property
    def needs_unit_range(self) -> bool:
        return True


class Rotation(Scaled):
    """Two features a qubit: RY, then RZ, by 2·asin(√x)."""

    @property
    def needs_unit_range(self) -> bool:
        return True


class Amplitude(EncodingSettings):
    """The normalised row is the state: n qubits hold 2ⁿ features."""


class Angle(Scaled):
    """One feature a qubit, as a rotation by π·x."""

    axis: Literal["x", "y", "z"] = option("y", "z starts from H")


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


class Reupload(Z):
    """RY rotations by the features, repeated between fixed entanglers."""

    entanglement: Entanglement = option("linear", _PAIRS)


class Chebyshev(Scaled):
    """RY by multiples of acos(2x − 1), so that ⟨Z⟩ is a Chebyshev polynomial."""

    degree: Annotated[int, Field(ge=1, le=24)] = option(1, "qubits a feature, of degree 1, 2, …")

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
    """Blocks of features side by side, each under its own encoding."""

    blocks: Annotated[tuple[Block, ...], Field(min_length=1)] | None = option(
        None, "each {encoding, features}; by default angle, then amplitude, on half each"
    )

    @property
    def needs_unit_range(self) -> bool:
        return any(block.encoding.needs_unit_range for block in self.blocks or ())


class CircuitFile(Scaled):
    """Your own OpenQASM 3 or QPY circuit, with one input a feature."""

    name: str = "file"
    file: Circuit = Field(description="the circuit")
    transform: Literal["none", "centered", "sqrt", "asin", "acos", "asin_sqrt"] = option(
        "none", "applied to each feature, in [0, 1], before `scale`"
    )
    scale: Positive = option(pi, "multiplies each input")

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
    return None


ENCODING = Section("encoding", ENCODINGS, by_key=("file", CircuitFile), adopt=_from_python)
