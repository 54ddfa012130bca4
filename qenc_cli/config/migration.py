"""A study's own config.yaml keeps its meaning when defaults change.

It has every option written out but those added since, and they take the values that they had before
they existed (`base.Added`). The choices that format 1 made for a data file are spelled out here.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qenc_cli.version import FORMAT

# Format 1 had no key `format`, but no config from a person writes out all of these.
_WRITTEN_BY_FORMAT_1 = {"engine", "backend", "pca", "scaling", "device", "search", "analysis"}
_MISSING_IN_FORMAT_1 = ["na", "n/a", "nan", "null", "?", "#n/a", "<na>", "-", ".", "–", "—"]


def format_of(raw: Mapping[str, Any]) -> int:
    if isinstance(stated := raw.get("format"), int):
        return stated
    return 1 if raw.keys() >= _WRITTEN_BY_FORMAT_1 else FORMAT


def migrated(raw: dict[str, Any], folder: Path) -> dict[str, Any]:
    """`folder` holds the config, and perhaps the manifest of its study."""
    if format_of(raw) != 1:
        return raw
    return raw | {
        "dataset": [_data_file(entry, _summaries(folder)) for entry in _listed(raw.get("dataset"))],
        "encoding": [circuit_file(entry) for entry in _listed(raw.get("encoding"))],
    }


def _listed(section: Any) -> list[Any]:
    return section if isinstance(section, list) else [section]


def _summaries(folder: Path) -> list[dict[str, Any]]:
    try:
        return json.loads((folder / "manifest.json").read_bytes())["study"]["datasets"]
    except (OSError, ValueError, KeyError):
        return []


def _data_file(entry: Any, summaries: list[dict[str, Any]]) -> Any:
    if not isinstance(entry, dict) or "path" not in entry:
        return entry
    chosen = {"missing": _MISSING_IN_FORMAT_1}
    name = entry.get("name") or Path(entry["path"]).name.split(".")[0]
    summary = next((summary for summary in summaries if summary["name"] == name), None)
    if summary is None or Path(entry["path"]).is_dir():
        return chosen | entry
    entry = chosen | {"groups": "none", "pixels": summary["pixels"]} | entry
    if entry.get("duplicates") == "auto":
        dropped = any(note.startswith("Dropped") and "repeat" in note for note in summary["notes"])
        entry["duplicates"] = "drop" if dropped else "keep"
    return entry


def circuit_file(entry: Any) -> Any:
    """Beside another name, format 1 ignored the file but for its label."""
    if not isinstance(entry, dict) or "file" not in entry or entry.get("name", "file") == "file":
        return entry
    kept = {key: entry[key] for key in ("name", "label", "scale") if key in entry}
    return {"label": Path(entry["file"]).stem} | kept
