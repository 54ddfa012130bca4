"""What a title, `about` and published figures describe, so that they appear with nothing else.

A claim ties some of those three to the data and protocol that they were written for. All is kept
as short digests, so a text that the user has rewritten is no longer the claim's.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from qenc_cli.config.base import Settings
from qenc_cli.config.keys import identity
from qenc_cli.config.study import Config, Search

TEXTS = ("title", "about", "reference")
_SECTIONS = (
    "dataset",
    "pca",
    "qubits",
    "scaling",
    "encoding",
    "model",
    "training",
    "shots",
    "search",
)


def _digest(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()[:8]


def text_digest(text: str | Path) -> str:
    """Of a text, or of a file's; line endings and wrapping do not count."""
    if isinstance(text, Path) and text.is_file():
        return _digest(b" ".join(text.read_bytes().split()))
    return _digest(b" ".join(str(text).encode(errors="replace").split()))


def texts_of(config: Config) -> dict[str, str]:
    given = {key: getattr(config.general, key) for key in TEXTS}
    return {key: text_digest(text) for key, text in given.items() if text}


def _section_digest(variants: Iterable[Settings]) -> str:
    entries = [json.dumps(identity(variant), sort_keys=True) for variant in variants]
    return _digest(json.dumps(sorted(entries)).encode())


def _protocol(config: Config) -> dict[str, str]:
    """Seeds are no part of it, and scenarios only as what a study cannot be said to be without."""
    protocol = {key: _section_digest(getattr(config, key)) for key in _SECTIONS}
    protocol["tune"] = _section_digest([config.tune] if config.tune else [])
    # Adding a hardware scenario turns the default device into the backend.
    protocol["device"] = _section_digest(
        device.changed(name="fake_torino") if device.name == "backend" else device
        for device in config.device
    )
    if any(scenario.is_hardware for scenario in config.scenario):
        protocol["hardware"] = "yes"
    if len(config.device) > 1 and _has_noise(config):
        protocol["noise"] = "yes"
    return protocol


def _has_noise(config: Config) -> bool:
    return any(scenario.is_simulated_device for scenario in config.all_scenarios)


@dataclass(frozen=True)
class Claim:
    texts: Mapping[str, str]
    protocol: Mapping[str, str]

    @classmethod
    def of(cls, config: Config, data_only: bool = False) -> "Claim":
        protocol = _protocol(config)
        if not _has_noise(config):
            del protocol["device"]
        if config.search == [Search()]:
            del protocol["search"]
        return cls(texts_of(config), {"dataset": protocol["dataset"]} if data_only else protocol)

    @classmethod
    def parse(cls, stamp: str) -> "Claim":
        """From the value of `describes`."""
        digests = dict(word.partition("=")[::2] for word in stamp.split())
        texts = {key: digests.pop(key) for key in TEXTS if key in digests}
        return cls(texts, digests)

    def __str__(self) -> str:
        return " ".join(f"{key}={value}" for key, value in {**self.texts, **self.protocol}.items())

    def changes(self, config: Config) -> list[str]:
        """The keys in which `config` is not what the texts describe."""
        protocol = _protocol(config)
        changed = (key for key, value in self.protocol.items() if protocol.get(key) != value)
        return ["scenario" if key in ("hardware", "noise") else key for key in changed]


def stamp(config: Config) -> dict[str, str]:
    """The `describes` key for a config that qenc writes, if it has anything to describe it."""
    if not (texts := texts_of(config)):
        return {}
    claim = Claim.parse(config.general.describes or "")
    if claim.texts != texts or claim.changes(config):
        claim = Claim.of(config)
    return {"describes": str(claim)}


def without_false_texts(
    config: Config, claims: Sequence[Claim], keys: Iterable[str] = TEXTS
) -> Config:
    """Drop each of `keys` that is some claim's, unless one of those claims holds."""
    texts = texts_of(config)
    dropped: dict[str, Any] = {}
    causes: list[str] = []
    for key in (key for key in keys if key in texts):
        changes = [claim.changes(config) for claim in claims if claim.texts.get(key) == texts[key]]
        if changes and all(changes):
            dropped[key] = None
            causes.extend(sorted(changes, key=len)[0])
    if not dropped:
        return config
    note = (
        f"Left out {_quoted(dropped)}: written for a study with a different {_quoted(causes)}. "
        f"To give this study a new one, use --set {next(iter(dropped))}=… with `qenc run`."
    )
    return replace(config, general=config.general.changed(**dropped), notes=(*config.notes, note))


def _quoted(keys: Iterable[str]) -> str:
    return ", ".join(f"`{key}`" for key in dict.fromkeys(keys))
