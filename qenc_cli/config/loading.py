"""Finding and reading a config, with `--set` applied and errors traced to their line."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from qenc_cli.config import yaml_file
from qenc_cli.config.base import BUNDLED, ConfigError, Place
from qenc_cli.config.study import SECTIONS, Config, build
from qenc_cli.errors import InputError, suggest

Source = str | PathLike[str] | Mapping[str, Any] | Config


def bundled() -> dict[str, Path]:
    return {path.stem: path for path in sorted((BUNDLED / "configs").glob("*.yaml"))}


def locate(source: str | PathLike[str]) -> Path:
    path, known = Path(source), bundled()
    if path.is_file():
        return path
    if (name := str(source).removesuffix(".yaml")) in known:
        return known[name]
    raise InputError(
        f"`{source}` is neither a file nor a bundled config. {suggest(path.stem, known)}"
    )


def load(source: Source, overrides: Sequence[str] = ()) -> Config:
    if isinstance(source, Config):
        return source
    lines: dict[Place, int]
    if isinstance(source, Mapping):
        raw, lines, path, shown = _plain(source), {}, Path("study"), "config"
    else:
        path = locate(source)
        (raw, lines), shown = yaml_file.read(path), str(path)
    changed = override(raw, overrides) if isinstance(raw, dict) else []
    try:
        return build(raw, path.stem, shown, {"folder": path.parent})
    except ConfigError as error:
        place = error.place
        while place and place not in lines:
            place = place[:-1]
        where = f", line {lines[place]}" if place else ""
        if error.place and error.place[0] in changed:
            where = " with --set"
        raise InputError(f"{shown}{where}: {error}") from None


def _plain(value: Any) -> Any:
    """NumPy's arrays and numbers, and ranges, as a config file would have them."""
    if isinstance(value, Mapping):
        return {key: _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(part) for part in value]
    return value.tolist() if hasattr(value, "tolist") else value


def override(raw: dict[str, Any], texts: Sequence[str]) -> list[str]:
    """Apply each KEY=VALUE, and return the top-level keys that changed."""
    return [_override(raw, text) for text in texts]


def _override(raw: dict[str, Any], text: str) -> str:
    key, equals, value = text.partition("=")
    steps = key.strip().split(".")
    if not equals or not all(steps):
        raise InputError(f"--set must be KEY=VALUE, such as training.epochs=10, but is `{text}`.")
    bare = SECTIONS[steps[0]].bare if steps[0] in SECTIONS else None
    current = raw.get(steps[0], "fake_torino" if steps[0] == "device" else None)
    raw[steps[0]] = _with(current, steps[1:], yaml_file.parse(value, f"--set {key}")[0], bare)
    return steps[0]


def _with(current: Any, steps: list[str], value: Any, bare: str | None) -> Any:
    """In a list, a number picks one entry, and any other key goes into every entry."""
    if not steps:
        return value
    if isinstance(current, list):
        if not steps[0].isdigit():
            return [_with(entry, steps, value, bare) for entry in current]
        if (index := int(steps[0])) >= len(current):
            raise InputError(f"--set names entry {index}, but the list has only {len(current)}.")
        return [
            *current[:index],
            _with(current[index], steps[1:], value, bare),
            *current[index + 1 :],
        ]
    if not isinstance(current, dict):
        current = {bare: current} if bare and current is not None else {}
    return {**current, steps[0]: _with(current.get(steps[0]), steps[1:], value, None)}
