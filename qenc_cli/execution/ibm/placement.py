"""Where circuits go on a machine, and how long they take there."""

from dataclasses import dataclass
from statistics import fmean

from qenc_cli.errors import InputError
from qenc_cli.execution.billing import Load
from qenc_cli.execution.calibration import Calibration
from qenc_cli.execution.ibm.circuits import Template
from qenc_cli.execution.layout import Region, best_region, good_regions, regions
from qenc_cli.execution.scheduling import Scheduled, predicted_fidelity, schedule_on
from qenc_cli.execution.shapes import Shape


@dataclass(frozen=True)
class Placement:
    """Circuits go where the `pinned` calibration puts them, unless that is broken `today`."""

    pinned: Calibration
    today: Calibration

    def _works(self, region: Region) -> bool:
        return self.pinned.working(region) <= self.today.working(region)

    def good_copies(self, shape: Shape) -> int:
        return sum(map(self._works, good_regions(self.pinned, shape))) or 1

    def broken(self, shape: Shape, copies: int) -> list[Region]:
        """The places that a simulation of so many copies uses, and the machine no longer can."""
        return [region for region in self._planned(shape, copies) if not self._works(region)]

    def _planned(self, shape: Shape, copies: int) -> tuple[Region, ...]:
        if copies == 1:
            return (best_region(self.pinned, shape),)
        return regions(self.pinned, shape, copies)

    def _places(self, shape: Shape, copies: int) -> list[tuple[Calibration, Region]]:
        planned = self._planned(shape, copies)
        if len(planned) == copies and not self.broken(shape, copies):
            return [(self.pinned, region) for region in planned]
        spare = good_regions(self.pinned, shape)[copies:] if copies > 1 else ()
        kept = tuple(filter(self._works, planned + spare))[:copies]
        moved = regions(self.today, shape, copies - len(kept), kept)
        if (room := len(kept) + len(moved)) < copies:
            cure = f"Set `copies: {room}`." if room else "Choose another `backend`."
            raise InputError(
                f"Nothing was sent: {self.today.facts['name']} must have working qubits for "
                f"{copies} circuits of {shape.width}, but has them for {room}. {cure}"
            )
        places = [(self.pinned, region) for region in kept]
        return places + [(self.today, region) for region in moved]

    def scheduled(self, template: Template) -> list[Scheduled]:
        """Each copy of the circuit, the best first."""
        return [
            schedule_on(template.experiment, calibration, template.sequence, region)
            for calibration, region in self._places(template.shape, template.copies)
        ]

    def load(self, template: Template) -> Load:
        copies = self.scheduled(template)
        fidelities = [predicted_fidelity(copy, self.today) for copy in copies]
        return Load(
            template.shots,
            self.today.between_shots + max(copy.seconds for copy in copies),
            template.width,
            template.sequence,
            template.copies,
            fmean(fidelities),
            fidelities[0],
            template.shape,
        )
