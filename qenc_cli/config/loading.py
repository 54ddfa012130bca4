"""Finding and reading a config, with `--set` applied and errors traced to their line."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

from qenc_cli.config import yaml_file
from qenc_cli.config.base import BUNDLED, ConfigError, Place
from qenc_cli.config.building import build
from qenc_cli.config.claims import TEXTS, Claim, text_digest, texts_of, without_false_texts
from qenc_cli.config.migration import format_of, migrated
from qenc_cli.config.overrides import key_of, override
from qenc_cli.config.study import Config
from qenc_cli.config.sweeps import Context
from qenc_cli.errors import InputError, suggest

Source = str | PathLike[str] | Mapping[str, Any] | Config


def bundled() -> dict[str, Path]:
    return {path.stem: path for path in sorted((BUNDLED / "configs").glob("*.yaml"))}


def locate(source: str | PathLike[str]) -> Path:
    path = Path(source)
    known = bundled()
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
        raw = _plain(source)
        lines = {}
        path = Path("study")
        shown = "config"
    else:
        path = locate(source)
        (raw, lines) = yaml_file.read(path)
        shown = str(path)
    changed = [key_of(text) for text in overrides]
    context: dict[str, Any] = {"folder": path.parent}
    if isinstance(raw, dict):
        context["format"] = format_of(raw)
        raw = migrated(raw, path.parent)
    edited = dict(raw) if isinstance(raw, dict) else raw
    try:
        notes = override(edited, overrides) if isinstance(edited, dict) else []
        config = replace(build(edited, path.stem, shown, context), notes=tuple(notes))
    except ConfigError as error:
        place = error.place
        while place and place not in lines:
            place = place[:-1]
        where = f", line {lines[place]}" if place else ""
        if error.place and error.place[0] in changed:
            where = " with --set"
        raise InputError(f"{shown}{where}: {error}") from None
    # What is set on the command line is meant for this very study.
    if not (inherited := [key for key in texts_of(config) if key not in changed]):
        return config
    claims = [Claim.parse(config.general.describes or ""), *_bundled_claims(config)]
    if changed:
        claims += _claims_as_written(raw, context, claims)
    return without_false_texts(config, claims, inherited)


@cache
def _bundled_texts(path: Path) -> dict[str, str]:
    raw = yaml_file.read(path)[0]
    if "reference" in raw:
        raw["reference"] = path.parent / raw["reference"]
    return {key: text_digest(raw[key]) for key in TEXTS if key in raw}


def _bundled_claims(config: Config) -> list[Claim]:
    """A bundled config's texts are known by their words, in whatever file they turn up."""
    texts = texts_of(config).items()
    return [
        Claim.of(build(yaml_file.read(path)[0], name, name, {"folder": path.parent}))
        for name, path in bundled().items()
        if texts & _bundled_texts(path).items()
    ]


def _claims_as_written(raw: Any, context: Context, claims: Sequence[Claim]) -> list[Claim]:
    """Users' own words are for their file's data, and its published figures for all of it."""
    try:
        written = build(raw, "", "", context)
    except InputError:
        # It takes --set to make it a config, so by itself it describes nothing.
        return []
    return [
        Claim({key: text}, Claim.of(written, data_only=key != "reference").protocol)
        for key, text in texts_of(written).items()
        if not any(claim.texts.get(key) == text for claim in claims)
    ]


def _plain(value: Any) -> Any:
    """NumPy's arrays and numbers, and ranges, as a config file would have them."""
    if isinstance(value, Mapping):
        return {key: _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(part) for part in value]
    return value.tolist() if hasattr(value, "tolist") else value
