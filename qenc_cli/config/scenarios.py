"""Settings for where circuits run: scenarios, and the devices whose noise is simulated."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from qenc_cli.config.base import Count, Named, Seeds, Settings, Shots, option

ScenarioName = Literal["ideal", "noisy", "noisy_dd", "hardware", "hardware_dd"]
SCENARIO_NAMES: tuple[str, ...] = get_args(ScenarioName)
Sequence = Literal["XX", "XpXm", "XY4", "staggered"]
Split = Literal["train", "test"]


class Scenario(Named):
    """No noise."""

    shots: Shots | None = option(None, "in place of the study's `shots`")
    seeds: Seeds | None = option(
        None, "score only these of the study's seeds; a count is the first"
    )
    splits: Annotated[tuple[Split, ...], Field(min_length=1)] = option(
        ("train", "test"), "score only these splits"
    )
    samples: Count | None = option(None, "score at most so many rows of each split")

    @property
    def is_hardware(self) -> bool:
        return self.name.startswith("hardware")

    @property
    def is_simulated_device(self) -> bool:
        return self.name.startswith("noisy")


class OnDevice(Scenario):
    """The transpiled circuit, on the simulated `device` or on IBM's `backend`."""

    readout_mitigation: bool = option(False, "invert each qubit's calibrated readout error")


class Decoupled(OnDevice):
    """The same, with dynamical decoupling in the idle windows."""

    sequence: Sequence = option("XX", "the pulses")


SCENARIOS: dict[str, type[Settings]] = dict(
    zip(SCENARIO_NAMES, (Scenario, OnDevice, Decoupled, OnDevice, Decoupled), strict=True)
)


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
