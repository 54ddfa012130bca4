"""The columns that tell a study's rows apart: one for each option that takes several values."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from os.path import commonpath
from pathlib import Path
from typing import Any

from qenc_cli.config.base import CircuitSource, Settings
from qenc_cli.config.study import Config
from qenc_cli.results.columns import TAKEN

_OF_A_STUDY = (
    "dataset",
    "pca",
    "qubits",
    "scaling",
    "encoding",
    "model",
    "training",
    "scenario",
    "device",
)
# These have columns of their own in any case.
_CORE = {("pca", "components"), ("scenario", "shots")}


def _options(section: str, thing: Settings) -> dict[str, Any]:
    return thing.options() | (
        {"scaling": getattr(thing, "name", None)} if section == "scaling" else {}
    )


def _shown(key: str, value: Any) -> Any:
    if isinstance(value, Settings):
        parts = [_shown(name, part) for name, part in value if part is not None]
        return " ".join(map(str, parts))
    if isinstance(value, tuple):
        nested = any(isinstance(part, tuple | Settings) for part in value)
        joint = " vs " if key == "classes" else "; " if nested else " "
        return joint.join(str(_shown("", part)) for part in value)
    # Not true and false, which pandas would read back as 1 and 0.
    if value is None or isinstance(value, bool):
        return "default" if value is None else "yes" if value else "no"
    return value if isinstance(value, int | float) else str(value)


def _without_shared_folder(texts: dict[Any, Any]) -> dict[Any, Any]:
    if not all(isinstance(value, Path | CircuitSource) for value in texts):
        return texts
    shared = commonpath([Path(text).parent for text in texts.values()])
    return {value: Path(text).relative_to(shared).as_posix() for value, text in texts.items()}


def _column(section: str, key: str, taken: Collection[str]) -> str:
    names = (key, f"{section}_{key}", f"{section}_{key}_option")
    return next(name for name in names if name not in taken)


class Sweeps:
    """An option counts as swept if it differs among entries that are shown under one name.

    Its column never has the name of one of a study's own, or of those in `results`.
    """

    def __init__(
        self, config: Config, sections: Sequence[str] = _OF_A_STUDY, results: Collection[str] = ()
    ) -> None:
        values: dict[tuple[str, str, str], set[Any]] = defaultdict(set)
        for section in sections:
            for thing in getattr(config, section):
                for key, value in _options(section, thing).items():
                    values[section, key, getattr(thing, "title", "")].add(value)
        swept = dict.fromkeys(place[:2] for place, distinct in values.items() if len(distinct) > 1)
        keys = [key for section, key in swept if (section, key) not in _CORE]
        taken = {*TAKEN, *results, *(key for key in keys if keys.count(key) > 1)}
        self._names = {
            (section, key): _column(section, key, taken)
            for section, key in swept
            if (section, key) not in _CORE
        }
        self._texts: dict[tuple[str, str], dict[Any, Any]] = defaultdict(dict)
        for (section, key, _), distinct in values.items():
            self._texts[section, key] |= _without_shared_folder(
                {option: _shown(key, option) for option in distinct}
            )
        self.sections = {name: section for (section, _), name in self._names.items()}

    def of(self, **things: Settings | None) -> dict[str, Any]:
        columns = {}
        for (section, key), name in self._names.items():
            if (thing := things.get(section)) and key in (options := _options(section, thing)):
                columns[name] = self._texts[section, key].get(
                    options[key], _shown(key, options[key])
                )
        return columns

    def setup_columns(self, setup: Any) -> dict[str, Any]:
        """The columns that tell a `DataSetup` from the study's others."""
        parts = {"dataset": setup.data, "pca": setup.pca, "scaling": setup.scaling}
        swept = self.of(**parts, qubits=setup.budget)
        return {"dataset": setup.data.title, "pca": setup.pca.components, **swept}
