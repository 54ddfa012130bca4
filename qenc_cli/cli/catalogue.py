"""`qenc list`: what a config can name."""

import re
from collections.abc import Iterator, Mapping

from qenc_cli.cli import terminal
from qenc_cli.config import yaml_file
from qenc_cli.config.base import Settings
from qenc_cli.config.data import DATASETS, FileData, Pca, Rows, Scaling
from qenc_cli.config.describe import expected, properties
from qenc_cli.config.encodings import ENCODINGS, CircuitFile
from qenc_cli.config.loading import bundled
from qenc_cli.config.models import BASELINES, MODELS, Training, Tune
from qenc_cli.config.scenarios import PLAIN_CHANNELS, SCENARIOS, Chip, PauliChannel, Textbook
from qenc_cli.config.study import Analysis, General, Search
from qenc_cli.errors import InputError, suggest

_KINDS: dict[str, Mapping[str, type[Settings]]] = {
    "encodings": ENCODINGS | {"{file: …}": CircuitFile},
    "models": MODELS,
    "baselines": BASELINES,
    "datasets": DATASETS | {"{path: …}": FileData, "(all of them)": Rows},
    "devices": {
        "fake_…, ibm_…, backend": Chip,
        ", ".join(PLAIN_CHANNELS): Textbook,
        "pauli": PauliChannel,
    },
    "configs": {},
    "settings": {
        "(top level)": General,
        "pca": Pca,
        "scaling": Scaling,
        "training": Training,
        "tune": Tune,
        **{f"scenario: {name}": kind for name, kind in SCENARIOS.items() if not kind.is_hardware},
        "search": Search,
        "analysis": Analysis,
    },
}


def _as_yaml(value: object) -> str:
    if isinstance(value, list):
        return yaml_file.dump(value).strip()
    return yaml_file.dump([value]).strip()[1:-1]


def _options(settings: type[Settings]) -> Iterator[tuple[str, str]]:
    """Each option's key and line."""
    for key, schema in properties(settings).items():
        is_shared = key in Rows.model_fields and settings is not Rows
        is_plain = key in ("name", "label") and settings not in (FileData, Scaling)
        if not (is_shared or is_plain):
            default = schema.get("default")
            shown = "" if default in (None, []) else f" = {_as_yaml(default)}"
            yield key, f"    {key}{shown}: {schema.get('description', '')} [{expected(schema)}]"


def _entries(kind: str) -> Iterator[str]:
    """An option that is just as it was last described is only named."""
    described: dict[str, str] = {}
    for name, settings in _KINDS[kind].items():
        summary = (settings.__doc__ or "").partition("\n")[0]
        options = dict(_options(settings))
        if kind == "baselines":
            # They share their settings with models, but have no circuit.
            summary = re.sub(r",? on each qubit's .*", ".", summary)
            del options["separable"]
        yield f"{name}  {summary}"
        repeated = [key for key, line in options.items() if described.get(key) == line]
        yield from (line for key, line in options.items() if key not in repeated)
        if repeated:
            yield f"    As above: {', '.join(repeated)}"
        described |= options


def _lines(kind: str) -> Iterator[str]:
    yield from _entries(kind)
    if kind == "configs":
        yield from (
            f"{name}  {yaml_file.read(path)[0]['title']}" for name, path in bundled().items()
        )
    if kind == "devices":
        from qenc_cli.execution.calibration import snapshots

        yield f"Snapshots: {', '.join(sorted(snapshots()))}"


def show(kind: str | None) -> None:
    kinds = [name for name in _KINDS if (kind in (name, name[:-1]) if kind else name != "settings")]
    if not kinds:
        raise InputError(f"There is no list of `{kind}`. {suggest(kind, _KINDS)}")
    for name in kinds:
        terminal.out.print(name.capitalize(), style="bold")
        terminal.out.print(
            "\n".join(f"  {line}" for line in _lines(name)), end="\n\n", soft_wrap=True
        )
