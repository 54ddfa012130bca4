"""What the manifest says of the records behind a command's tables."""

from collections.abc import Mapping
from typing import Any

from qenc_cli.config.keys import METHOD
from qenc_cli.store.records import Record
from qenc_cli.store.versions import UNKNOWN, Versions, merged

COMMANDS = ("study", "search", "analysis")
# A fit has an array of this name if its solver gave up.
UNCONVERGED = "unconverged"
_UNSTAMPED = "unstamped_versions"
_MOST_NAMED = 5


def _unstamped_versions(manifest: Mapping[str, Any]) -> Versions | None:
    """Format 1 kept one set of versions for the whole folder, and none in its records."""
    if any("versions" not in manifest[command] for command in COMMANDS if command in manifest):
        return manifest.get(_UNSTAMPED) or manifest.get("versions")
    return manifest.get(_UNSTAMPED)


def with_section(
    manifest: Mapping[str, Any], command: str, facts: Mapping[str, Any]
) -> dict[str, Any]:
    """The manifest's changes when `facts` become a command's section, with all versions in use."""
    changes: dict[str, Any] = {"versions": {}, command: facts}
    if unstamped := _unstamped_versions(manifest):
        changes[_UNSTAMPED] = unstamped
    sections = {**manifest, **changes}
    changes["versions"] = merged(
        sections[name].get("versions", unstamped or UNKNOWN)
        for name in COMMANDS
        if name in sections
    )
    return changes


class Provenance:
    """Gathers records' versions, and the fits that did not converge."""

    def __init__(self, manifest: Mapping[str, Any]) -> None:
        self._unstamped = _unstamped_versions(manifest) or UNKNOWN
        self._versions: list[Versions] = []
        self._unconverged: set[str] = set()

    def add(self, record: Record) -> Record:
        if (versions := record.versions or self._unstamped) not in self._versions:
            self._versions.append(versions)
        return record

    def add_fit(self, fit: Record, columns: Mapping[str, Any]) -> Record:
        if UNCONVERGED in fit.arrays:
            encoding = "" if columns["encoding"] == "none" else f" with {columns['encoding']}"
            self._unconverged.add(f"{columns['model']}{encoding} on {columns['dataset']}")
        return self.add(fit)

    @property
    def versions(self) -> dict[str, Any]:
        # The method is part of every key, so all records in use share it.
        return merged(self._versions) | {"method": METHOD}

    @property
    def facts(self) -> dict[str, Any]:
        return {"versions": self.versions, UNCONVERGED: sorted(self._unconverged)}


def convergence_note(facts: Mapping[str, Any]) -> str:
    """For a command's section of the manifest; empty if all its fits converged."""
    if not (names := facts.get(UNCONVERGED)):
        return ""
    more = f"; and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return (
        "These did not converge for every seed and setting, so their scores may be too low: "
        f"{'; '.join(names[:_MOST_NAMED])}{more}. Unscaled features or a large C can cause that."
    )
