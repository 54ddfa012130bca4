"""Settings for where circuits run: scenarios, and the devices whose noise is simulated."""

from collections import abc
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import Field, ValidationInfo, field_validator

from qenc_cli.config.base import Added, Count, Named, Seeds, Settings, Shots, option

Sequence = Literal["XX", "XpXm", "XY4", "staggered"]
Split = Literal["train", "test"]
Copies = Annotated[Count | Literal["auto"], Added(2, before=1)]
Twirling = Annotated[bool, Added(3, before=False)]
_Share = Annotated[float, Field(ge=0, le=1)]
_Weight = Annotated[float, Field(ge=0, le=10**6)]


class Chip(Named):
    """An IBM device: a snapshot (fake_…), a live backend (ibm_…), or `backend` for the study's."""

    noise_scale: Annotated[float, Field(ge=0, le=1000)] = option(
        1.0, "multiplies all errors; 0 is ideal, 1 as calibrated"
    )
    detuning_khz: Annotated[
        Annotated[float, Field(ge=0, le=5000)] | Literal["typical"], Added(3, before=0.0)
    ] = option(
        "typical",
        "qubit frequency error: a Gaussian's width, or typical values drawn for each seed",
    )
    draws: Annotated[int, Field(ge=2, le=10_000)] = option(
        32, "how many Gaussian detunings to average over"
    )
    zz: Annotated[bool | Literal["typical"], Added(3, before=True)] = option(
        "typical", "simulate the calibration's static ZZ; typical also fills in missing values"
    )
    coherent: Annotated[_Share, Added(3, before=0.0)] = option(
        0.0, "the share of each gate's error, beyond relaxation, that is an over-rotation"
    )
    layouts: Annotated[Count, Added(3, before=1)] = option(
        1, "spread the seeds over up to this many good sets of qubits"
    )

    @property
    def is_silent(self) -> bool:
        return self.noise_scale == 0

    def doubled(self) -> "Chip":
        return self.changed(noise_scale=2 * self.noise_scale)

    def bare(self) -> "Chip":
        """With only what its calibration states."""
        return self.changed(detuning_khz=0.0, zz=True)

    def keyed_options(self) -> dict[str, Any]:
        # Only the defaults of these two are new: keys have always held them.
        keyed = {*super().keyed_options(), "detuning_khz", "zz"}
        return {key: value for key, value in self.options().items() if key in keyed}


class Textbook(Named):
    """A textbook channel, with no routing."""

    p: _Share = Field(description="the strength of the noise")
    after: Literal["gate", "encoding", "circuit"] = option(
        "gate", "act after every gate, each encoding, or the whole circuit"
    )

    @property
    def is_silent(self) -> bool:
        return self.p == 0

    def doubled(self) -> "Textbook":
        return self.changed(p=min(1.0, 2 * self.p))


class PauliChannel(Textbook):
    """X, Y or Z on each qubit. They share the probability `p` in proportion to their weights."""

    x_weight: _Weight = option(1.0, "the weight of bit flips")
    y_weight: _Weight = option(1.0, "the weight of both flips at once")
    z_weight: _Weight = option(1.0, "the weight of phase flips")

    @field_validator("z_weight")
    @classmethod
    def _has_any_weight(cls, z_weight: float, info: ValidationInfo) -> float:
        if z_weight == info.data.get("x_weight") == info.data.get("y_weight") == 0:
            raise ValueError("one of the three weights must be above 0, but all are 0.")
        return z_weight

    @property
    def probabilities(self) -> list[float]:
        """Of X, Y and Z."""
        weights = (self.x_weight, self.y_weight, self.z_weight)
        return [self.p * weight / sum(weights) for weight in weights]


Device = Chip | Textbook
PLAIN_CHANNELS = ("depolarizing", "amplitude_damping", "phase_damping", "bit_flip", "readout")
CHANNELS: dict[str, type[Settings]] = {
    **dict.fromkeys(PLAIN_CHANNELS, Textbook),
    "pauli": PauliChannel,
}


def chip_class(name: str) -> type[Settings] | None:
    return Chip if name.startswith(("fake_", "ibm_")) or name == "backend" else None


class Scenario(Named):
    """No noise."""

    # The module of `execution.backends` that runs its circuits.
    backend: ClassVar[str] = "ideal"
    is_simulated_device: ClassVar[bool] = False
    # Whether its circuits are paid for. They are then sent together, from the main process.
    is_hardware: ClassVar[bool] = False
    # For a scenario with DD, the name of the same one without.
    without_dd: ClassVar[str | None] = None
    # Whether it only checks another scenario at twice the noise.
    is_doubled: ClassVar[bool] = False

    shots: Shots | None = option(None, "this scenario's shots, in place of the study's")
    seeds: Seeds | None = option(None, "score only these seeds, or this many from the first")
    splits: Annotated[tuple[Split, ...], Field(min_length=1)] = option(
        ("train", "test"), "score only these splits"
    )
    samples: Count | None = option(None, "score at most this many rows of each split")

    def devices(self, named: abc.Sequence[Device]) -> abc.Sequence[Device | None]:
        """What it runs on, given the config's `device`."""
        return [None]

    @property
    def fault(self) -> str | None:
        """Why its options cannot go together, if they cannot."""
        return None


class Noisy(Scenario):
    """The transpiled circuit, on the simulated `device`."""

    backend = "simulated"
    is_simulated_device = True

    readout_mitigation: bool = option(False, "invert each qubit's calibrated readout error")
    copies: Copies = option(
        1, "copies of the circuit, side by side on the chip, that share its shots"
    )
    twirling: Twirling = option(False, "put random Pauli gates around gates and measurements")

    def devices(self, named: abc.Sequence[Device]) -> abc.Sequence[Device]:
        return named


class NoisyDd(Noisy):
    """The same, with dynamical decoupling in the idle windows."""

    without_dd = "noisy"

    sequence: Sequence = option("XX", "the pulse sequence")

    def devices(self, named: abc.Sequence[Device]) -> abc.Sequence[Device]:
        """A textbook channel has no idle time."""
        return [device for device in named if isinstance(device, Chip)]


class NoisyTwice(Noisy):
    """As `noisy`, with twice the noise, to show whether its verdict holds on a worse day."""

    is_doubled = True

    sequence: Sequence | None = option(None, "with a pulse sequence, it checks `noisy_dd` instead")

    def devices(self, named: abc.Sequence[Device]) -> abc.Sequence[Device]:
        usable = [device for device in named if isinstance(device, Chip) or not self.sequence]
        return list(dict.fromkeys(device.doubled() for device in usable))


class Hardware(Noisy):
    """The transpiled circuit, on IBM's `backend`."""

    backend = "hardware"
    is_simulated_device = False
    is_hardware = True

    def devices(self, named: abc.Sequence[Device]) -> abc.Sequence[Device]:
        """Nothing is assumed of a real machine."""
        return [Chip(name="backend").bare()]


class HardwareDd(Hardware):
    """The same, with dynamical decoupling in the idle windows."""

    without_dd = "hardware"

    sequence: Sequence = option("XX", "the pulse sequence")

    @property
    def fault(self) -> str | None:
        if not (self.twirling and self.sequence == "staggered"):
            return None
        return (
            "With `twirling` on hardware, `sequence` must be XX, XpXm or XY4, but is `staggered`: "
            "IBM's sampler then adds the pulses, and has no others."
        )


SCENARIOS: dict[str, type[Scenario]] = {
    "ideal": Scenario,
    "noisy": Noisy,
    "noisy_dd": NoisyDd,
    "noisy_twice": NoisyTwice,
    "hardware": Hardware,
    "hardware_dd": HardwareDd,
}
if TYPE_CHECKING:
    ScenarioName = str
else:
    ScenarioName = Literal[tuple(SCENARIOS)]
