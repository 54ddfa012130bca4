"""A config's backend and calibrations, which stay as first found until `--refresh`."""

import glob
import json
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

from qenc_cli.config.scenarios import Chip, Device
from qenc_cli.config.study import Config
from qenc_cli.execution.assumed import assumptions
from qenc_cli.execution.budget import Bill
from qenc_cli.execution.chip_facts import calibration_key
from qenc_cli.execution.ibm.account import Account
from qenc_cli.store.folder import Folder
from qenc_cli.store.ledger import Ledger
from qenc_cli.store.records import Record, digest

if TYPE_CHECKING:
    from qenc_cli.execution.calibration import Calibration


class User(Protocol):
    def say(self, text: str) -> None: ...

    def confirm(self, bill: Bill) -> bool: ...


class Devices:
    """With `offline`, a live device that is not pinned yet stays unknown."""

    def __init__(
        self, config: Config, folder: Folder, user: User, refresh: bool, offline: bool
    ) -> None:
        self._general = config.general
        self._folder = folder
        self._refresh = refresh
        self._offline = offline
        self.user = user
        self.engine = config.general.engine
        self.max_qpu_seconds = config.general.max_qpu_seconds
        self.account = Account(config.general.instance)
        self.facts: dict[str, dict[str, Any]] = {}
        self.keys: dict[str, str] = {}
        self.backends: dict[object, Any] = {}
        self._new: set[str] = set()
        self._chips: dict[Chip, None] = {}

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self._folder.path)

    @cached_property
    def backend_name(self) -> str:
        asked = self._general.backend
        if asked != "least_busy":
            return asked
        pinned = self.ledger.pins.get(asked, {}).get("backend")
        # Leaving a backend that still has our jobs would buy them a second time elsewhere.
        is_awaited = any(job["backend"] == pinned for job in self.ledger.open.values())
        if self._offline or (pinned and (is_awaited or not self._refresh)):
            return pinned or asked
        return self.account.least_busy()

    def named(self, device: Device) -> Device:
        """With its calibration at hand, and the backend under its real name."""
        if not isinstance(device, Chip):
            return device
        if device.name == "backend":
            device = device.model_copy(update={"name": self.backend_name})
        if device.name not in self.keys:
            self._find(device.name)
        self._chips[device] = None
        return device

    def _pinned(self, name: str) -> dict[str, Any] | None:
        if record := self._folder.store.get(digest("calibration", name)):
            return record.facts
        # A live calibration cannot be had again, so its latest sound copy stands in.
        copies = (self._folder.path / "calibrations").glob(f"{glob.escape(name)}-*.json")
        for path in sorted(copies, key=lambda copy: -copy.stat().st_mtime_ns):
            with suppress(ValueError):
                facts = json.loads(path.read_bytes())
                if isinstance(facts, dict) and path.stem.endswith(calibration_key(facts)[:8]):
                    self._new.add(name)
                    return facts
        return None

    def _find(self, name: str) -> None:
        if not self._refresh and (pinned := self._pinned(name)):
            self.facts[name] = pinned
        elif name.startswith("fake_") or not self._offline:
            from qenc_cli.execution.calibration import snapshot

            is_snapshot = name.startswith("fake_")
            self.facts[name] = (
                snapshot(name) if is_snapshot else self.account.calibration(name).facts
            )
            self._new.add(name)
        self.keys[name] = calibration_key(self.facts.get(name))

    def calibration(self, device: Device | None) -> "Calibration | None":
        from qenc_cli.execution.calibration import Calibration

        if device is None or device.name not in self.facts:
            return None
        return Calibration(self.keys[device.name], self.facts[device.name])

    def pin(self) -> None:
        for name, facts in self.facts.items():
            if name in self._new:
                self._folder.store.put(digest("calibration", name), Record(facts))
            self._folder.write(f"calibrations/{name}-{self.keys[name][:8]}.json", json.dumps(facts))
        # It may have been read before the folder was locked.
        vars(self).pop("ledger", None)
        asked = self._general.backend
        chosen = asked == "least_busy" and "backend_name" in vars(self)
        if chosen and self.ledger.pins.get(asked, {}).get("backend") != self.backend_name:
            self.ledger.append("pin", asked=asked, backend=self.backend_name)

    def described(self) -> dict[str, Any]:
        """For the manifest. `assumed` has, by each device's title, what no calibration states."""
        described = {
            name: {"date": facts["date"], "hash": self.keys[name]}
            for name, facts in self.facts.items()
        }
        for chip in self._chips:
            if chip.name in self.facts and (assumed := assumptions(self.facts[chip.name], chip)):
                by_title = described[chip.name].setdefault("assumed", {})
                by_title[chip.title] = by_title.get(chip.title, {}) | assumed
        return described
