"""The config that `qenc compare` chooses for a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qenc_cli.compare import field
from qenc_cli.config import loading, yaml_file
from qenc_cli.config.claims import Claim
from qenc_cli.config.data import DATASETS
from qenc_cli.config.encodings import ENCODING
from qenc_cli.config.overrides import key_of, override
from qenc_cli.config.study import Config
from qenc_cli.errors import InputError
from qenc_cli.store.folder import MANIFEST, Folder
from qenc_cli.study import export
from qenc_cli.study.plan.features import least_qubits
from qenc_cli.study.plan.sources import Sources, Summary
from qenc_cli.study.workspace import Options

_HEADING = (
    "# Chosen by `qenc compare`. Edit it, and run it with `qenc run`: only what changed is "
    "redone.\n"
)


@dataclass(frozen=True)
class Comparison:
    """What the user asked for. `dataset` has the keys of a config's, some of them empty."""

    dataset: dict[str, Any]
    encodings: Sequence[str] = ()
    changes: Sequence[str] = ()
    qubits: int | None = None
    device: str | None = None


def _dataset_keys(given: dict[str, Any]) -> dict[str, Any]:
    keys = {}
    if str(given["path"]) in DATASETS and not given["path"].exists():
        given = given | {"path": None, "name": str(given["path"])}
    for key, value in given.items():
        if isinstance(value, Path):
            if not value.exists():
                raise InputError(f"There is no file `{value}`.")
            keys[key] = str(value.resolve())
        elif value:
            keys[key] = value
    return keys


def _own_encoding(text: str) -> Any:
    if Path(text).suffix.lower() in (".qasm", ".qpy") or Path(text).is_file():
        return {"file": str(Path(text).resolve())}
    return yaml_file.parse(text, "--encoding")[0]


def _default_qubits(own_encodings: list[Any]) -> int:
    """If the user's own encoding is wider than the default, all the others get as many."""
    variants = (variant for entry in own_encodings for variant in ENCODING.expand(entry))
    return max([field.DEFAULT_QUBITS, *map(least_qubits, variants)])


def _fixes_features(pca: Any) -> bool:
    return not isinstance(pca, dict) or "components" in pca


def _summary(config: Config, folder: Folder) -> Summary:
    try:
        return Sources(config, folder.store).summary(config.dataset[0])
    except InputError as error:
        hint = "(`compare` takes any data option as --set dataset.KEY=VALUE.)"
        raise InputError(f"{error} {hint}") from None


def _subsampling(splitting: dict[str, int], config: Config) -> str:
    """Of the sizes chosen here, those that --set has left as they were."""
    return " and ".join(
        f"{splitting[key]:,} {noun} rows"
        for key, noun in (("train_size", "training"), ("test_size", "test"))
        if key in splitting and all(getattr(data, key) == splitting[key] for data in config.dataset)
    )


def write_config(asked: Comparison, options: Options) -> Path:
    """Into the study's folder. A config that is there already, and differs, is left as it is."""
    data = _dataset_keys(asked.dataset)
    of_data = [change for change in asked.changes if key_of(change) == "dataset"]
    plain = loading.load({"dataset": data | {"folds": field.FOLDS}}, of_data)
    name = plain.dataset[0].title
    folder = Folder(Path(options.out or Path("results", name)))
    folder.require_free(MANIFEST, "config.yaml", *export.FILES)
    summary = _summary(plain, folder)
    own_encodings = [_own_encoding(text) for text in asked.encodings]
    splitting = field.splitting(summary)
    qubits = asked.qubits or _default_qubits(own_encodings)
    raw: dict[str, Any] = {
        "title": f"Which encoding suits {name}?",
        "dataset": data | splitting,
        "qubits": qubits,
        **field.contenders(qubits, summary),
        "seeds": field.seeds(summary),
        **field.scenarios(asked.device or field.DEFAULT_DEVICE),
    }
    raw["encoding"] += [entry for entry in own_encodings if entry not in raw["encoding"]]
    for note in override(raw, asked.changes):
        options.progress.say(note)
    if not asked.qubits and _fixes_features(raw.get("pca", {})):
        del raw["qubits"]
    if sizes := _subsampling(splitting, loading.load(raw)):
        about = f"To be quick, qenc subsamples {sizes} for each split"
        options.progress.say(f"{about}, out of {summary.drawn_from:,} rows.")
        # Without the file's size, which may change under the same config.
        raw.setdefault("about", f"{about}.")
    raw["describes"] = str(Claim.of(loading.load(raw), data_only=True))
    return folder.write_config("compare", _HEADING + yaml_file.dump(raw))
