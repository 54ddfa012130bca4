"""`--set KEY=VALUE`, applied to a config before it is checked."""

from collections.abc import Mapping, Sequence
from typing import Any

from qenc_cli.config import yaml_file
from qenc_cli.config.study import SECTIONS, given_or_default
from qenc_cli.config.sweeps import Section
from qenc_cli.errors import InputError

# These options pick rows of one data set, and mean nothing in one with other classes.
_OF_ONE_DATASET = ("classes", "first")
_SAME_CLASSES = ("mnist", "digits")


def key_of(text: str) -> str:
    """The top-level key that KEY=VALUE changes."""
    return text.partition("=")[0].strip().partition(".")[0]


def override(raw: dict[str, Any], texts: Sequence[str]) -> list[str]:
    """Apply each KEY=VALUE to `raw`, and return notes on the options that had to go."""
    notes: list[str] = []
    # The default device depends on the scenarios, wherever those are set.
    for text in sorted(texts, key=lambda text: key_of(text) == "device"):
        path, equals, written = text.partition("=")
        key, *steps = path.strip().split(".")
        if not (equals and key and all(steps)):
            raise InputError(
                f"--set must be KEY=VALUE, such as training.epochs=10, but is `{text}`."
            )
        value = yaml_file.parse(written, f"--set {path}")[0]
        if key in SECTIONS:
            edit = _SectionEdit(SECTIONS[key])
            raw[key] = edit.apply(given_or_default(raw, key), steps, value)
            if edit.dropped:
                options = ", ".join(f"`{option}`" for option in dict.fromkeys(edit.dropped))
                notes.append(f"--set {text} leaves out what no longer applies: {options}.")
        elif key == "tune" and not steps and value is True and isinstance(raw.get(key), dict):
            continue
        else:
            raw[key] = _assigned(raw.get(key), steps, value)
    return notes


def _index(entries: list[Any], step: str) -> int:
    if (index := int(step)) >= len(entries):
        raise InputError(f"--set names entry {index}, but the list has only {len(entries)}.")
    return index


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _assigned(current: Any, steps: list[str], value: Any) -> Any:
    """In a list, a number picks one entry, and any other key goes into every entry."""
    if not steps:
        return value
    if not isinstance(current, list):
        options = current if isinstance(current, dict) else {}
        return options | {steps[0]: _assigned(options.get(steps[0]), steps[1:], value)}
    if not steps[0].isdecimal():
        return [_assigned(entry, steps, value) for entry in current]
    index = _index(current, steps[0])
    return [*current[:index], _assigned(current[index], steps[1:], value), *current[index + 1 :]]


class _SectionEdit:
    """One change to a section, whose entries may be bare values. `dropped` gathers lost options."""

    def __init__(self, section: Section) -> None:
        self._section = section
        self._file_key = section.by_key[0] if section.by_key else None
        self.dropped: list[str] = []

    def apply(self, current: Any, steps: list[str], value: Any) -> Any:
        if not steps:
            return self._replaced(_listed(current), value)
        if steps[0].isdecimal():
            entries = _listed(current)
            index = _index(entries, steps[0])
            changed = self.apply(entries[index], steps[1:], value)
            return [*entries[:index], *_listed(changed), *entries[index + 1 :]]
        if isinstance(current, list):
            return [self.apply(entry, steps, value) for entry in current]
        options = self._options(current)
        if self._section.by_key and steps[0] == self._file_key and steps[0] not in options:
            # A file must not go by the name of the built-in thing that it replaces.
            options = self._carried(options, None, self._section.by_key[1].model_fields)
        return _assigned(options, steps, value)

    def _options(self, entry: Any) -> dict[str, Any]:
        if isinstance(entry, dict):
            return entry
        bare = self._section.bare
        return {bare: entry} if bare and entry is not None else {}

    def _replaced(self, entries: list[Any], value: Any) -> Any:
        replaced = []
        for item in _listed(value):
            is_bare = self._section.bare and isinstance(item, str | int | float)
            replaced += self._with_bare(entries, item) if is_bare else [item]
        return replaced if isinstance(value, list) or len(replaced) > 1 else replaced[0]

    def _with_bare(self, entries: list[Any], value: Any) -> list[Any]:
        section = self._section
        if value in entries or not any(isinstance(entry, dict) and entry for entry in entries):
            return [value]
        mappings = [self._options(entry) for entry in entries]
        if not isinstance(section.kinds, Mapping):
            return [options | {str(section.bare): value} for options in mappings]
        if namesakes := [options for options in mappings if options.get("name") == value]:
            return namesakes
        kind = section.kinds.get(str(value)) or section.by_name(str(value))
        if kind is None:
            return [value]
        # Of several entries, none is the one replaced: only what all of them agree on stays.
        carried = [self._carried(options, value, kind.model_fields) for options in mappings]
        shared = {
            key: option
            for key, option in carried[0].items()
            if all(other.get(key) == option for other in carried)
        }
        if len(entries) > 1:
            self.dropped.clear()
        return [{"name": value} | shared if shared else value]

    def _carried(
        self, options: dict[str, Any], name: str | None, fields: Mapping[str, Any]
    ) -> dict[str, Any]:
        """Those of an entry's options that apply to the thing `name`, or with None to a file."""
        has_file = name is None or self._file_key in options
        barred = ["name", "label"]
        if self._section.key == "dataset":
            if has_file or name not in _SAME_CLASSES or options.get("name") not in _SAME_CLASSES:
                barred += _OF_ONE_DATASET
        elif has_file:
            # A circuit file's scale is an angle, and a built-in encoding's a multiple of one.
            barred.append("scale")
        kept = {key: value for key, value in options.items() if key in fields and key not in barred}
        self.dropped += [key for key in options if key not in (*kept, "name", self._file_key)]
        return kept
