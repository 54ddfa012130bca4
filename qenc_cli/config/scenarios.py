"""Settings for where circuits run: scenarios, and the devices whose noise is simulated."""

from collections import abc
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from pydantic import Field

from qenc_cli.config.base import Added, Count, Named, Seeds, Settings, Shots, option

Sequence = Literal["XX", "XpXm", "XY4", "staggered"]
Split = Literal["train", "test"]
Copies = Annotated[Count | Literal["auto"], Added(2, before=1)]


class Chip(Named):
    """An IBM device: a snapshot (fake_…), a live backend (ibm_…), or `backend` for the study's."""

    noise_scale: Annotated[float, Field(ge=0, le=1000)] = option(1.0, "0 is ideal, 1 as calibrated")
    detuning_khz: Annotated[float, Field(ge=0, le=5000)] = option(
        0.0, "standard deviation of each qubit's quasi-static frequency offset"
    )
    draws: Annotated[int, Field(ge=2, le=10_000)] = option(32, "offsets that are averaged over")
    zz: bool = option(True, "include the calibration's static ZZ")

    @property
    def is_silent(self) -> bool:
        return self.noise_scale == 0


class Textbook(Named):
    """A textbook channel, with no routing."""

    p: Annotated[float, Field(ge=0, le=1)] = Field(description="its strength")
    after: Literal["gate", "encoding"] = option("gate", "every gate, or once after the encoding")

    @property
    def is_silent(self) -> bool:
        return self.p == 0


Device = Chip | Textbook
CHANNELS: dict[str, type[Settings]] = dict.fromkeys(
    ("depolarizing", "amplitude_damping", "phase_damping", "bit_flip", "readout"), Textbook
)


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

    shots: Shots | None = option(None, "in place of the study's `shots`")
    seeds: Seeds | None = option(
        None, "score only these of the study's seeds; a count is the first"
    )
    splits: Annotated[tuple[Split, ...], Field(min_length=1)] = option(
        ("train", "test"), "score only these splits"
    )
    samples: Count | None = option(None, "score at most so many rows of each split")

    def devices(self, named: abc.Sequence[Device]) -> abc.Sequence[Device | None]:
        """What it runs on, given the config's `device`."""
        return [None]


class Noisy(Scenario):
    """The transpiled circuit, on the simulated `device`."""

    backend = "simulated"
    is_simulated_device = True

    readout_mitigation: bool = option(False, "invert each qubit's calibrated readout error")
    copies: Copies = option(1, "of the circuit, side by side on the chip; they share its shots")

    def devices(self, named: abc.Sequence[Device]) -> abc.Sequence[Device]:
        return named


class NoisyDd(Noisy):
    """The same, with dynamical decoupling in the idle windows."""

    without_dd = "noisy"

    sequence: Sequence = option("XX", "the pulses")

    def devices(self, named: abc.Sequence[Device]) -> abc.Sequence[Device]:
        """A textbook channel has no idle time."""
        return [device for device in named if isinstance(device, Chip)]


class Hardware(Noisy):
    """The transpiled circuit, on IBM's `backend`."""

    backend = "hardware"
    is_simulated_device = False
    is_hardware = True

    def devices(self, named: abc.Sequence[Device]) -> abc.Sequence[Device]:
        return [Chip(name="backend")]


class HardwareDd(Hardware):
    """The same, with dynamical decoupling in the idle windows."""

    without_dd = "hardware"

    sequence: Sequence = option("XX", "the pulses")


SCENARIOS: dict[str, type[Scenario]] = {
    "ideal": Scenario,
    "noisy": Noisy,
    "noisy_dd": NoisyDd,
    "hardware": Hardware,
    "hardware_dd": HardwareDd,
}
if TYPE_CHECKING:
    ScenarioName = str
else:
    ScenarioName = Literal[tuple(SCENARIOS)]
