"""The config that `qenc compare` chooses for a file."""

import copy
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

from qenc_cli.config import loading, yaml_file
from qenc_cli.config.claims import Claim
from qenc_cli.config.encodings import ENCODING, CircuitFile
from qenc_cli.config.overrides import key_of, override
from qenc_cli.config.study import Config
from qenc_cli.errors import InputError
from qenc_cli.store.folder import MANIFEST, Folder
from qenc_cli.study import export
from qenc_cli.study.plan.sources import Sources, Summary
from qenc_cli.study.workspace import Options

MOST_QUBITS = 6
_MOST_TRAINING_ROWS = 400
_MOST_TEST_ROWS = 300
_MOST_FIXED_TEST_ROWS = 1000
_SPARSE = {"entanglement": "linear"}
_FIELD = {
    "encoding": [
        "basis",
        "rotation",
        "amplitude",
        "angle",
        "z",
        {"name": "zz", **_SPARSE},
        {"name": "iqp", **_SPARSE},
        "reupload",
    ],
    "model": ["qsvm", {"name": "quclassi", "overlap": "inverse"}, "vqc"],
    "training": {"epochs": 15, "learning_rate": 0.1, "batch_size": 32},
    "tune": True,
    "seeds": 10,
    "scenario": [
        {"name": "ideal", "splits": ["test"]},
        *(
            {"name": name, "splits": ["test"], "seeds": 1, "samples": _MOST_TEST_ROWS}
            for name in ("noisy", "noisy_dd")
        ),
    ],
    # A current chip whose snapshot has static ZZ, so that DD has something to cancel.
    "device": "fake_boston",
    "shots": 10_000,
}
_HEADING = (
    "# Chosen by `qenc compare`. Edit it, and run it with `qenc run`: only what changed is "
    "redone.\n"
)


def _own_encoding(text: str) -> Any:
    if Path(text).suffix.lower() in (".qasm", ".qpy") or Path(text).is_file():
        return {"file": str(Path(text).resolve())}
    return yaml_file.parse(text, "--encoding")[0]


def _fewer_rows(summary: Summary) -> dict[str, int]:
    least = 4 * len(summary.classes)
    limits = {
        "train_size": (sum(summary.train), max(least, _MOST_TRAINING_ROWS)),
        "test_size": (
            sum(summary.test),
            max(least, _MOST_FIXED_TEST_ROWS if summary.fixed_test else _MOST_TEST_ROWS),
        ),
    }
    return {key: most for key, (rows, most) in limits.items() if rows > most}


def _features(own: list[Any], summary: Summary) -> int:
    """A circuit file takes a fixed number of features, which the whole field then gets."""
    from qenc_cli.encodings.circuit_files import read_circuit

    files = [one for entry in own for one in ENCODING.expand(entry) if isinstance(one, CircuitFile)]
    wanted = read_circuit(files[0].file)[1] if files else MOST_QUBITS
    return max(1, min(wanted, summary.features, sum(summary.train)))


def _subsampling(fewer: dict[str, int], config: Config) -> str:
    """Of the sizes chosen here, those that --set has left as they were."""
    return " and ".join(
        f"{rows:,} {'test' if key == 'test_size' else 'training'} rows"
        for key, rows in fewer.items()
        if all(getattr(data, key) == rows for data in config.dataset)
    )


def write_config(
    given: dict[str, Any], encodings: Sequence[str], changes: Sequence[str], options: Options
) -> Path:
    """Into the study's folder. A config that is there already, and differs, is left as it is."""
    data = {
        key: str(value.resolve()) if isinstance(value, Path) else value
        for key, value in given.items()
        if value
    }
    raw: dict[str, Any] = {"dataset": data}
    try:
        first = loading.load(raw, [change for change in changes if key_of(change) == "dataset"])
        name = first.dataset[0].title
        folder = Folder(Path(options.out or Path("results", name)))
        folder.require_free(MANIFEST, "config.yaml", *export.FILES)
        summary = Sources(first, folder.store).summary(first.dataset[0])
    except InputError as error:
        message = (
            str(error)
            .removeprefix("config: ")
            .replace(" Paths are relative to the config file.", "")
        )
        message = message.replace("`label`", "--label")
        raise InputError(
            f"{message} With `compare`, a key is set as --set dataset.KEY=VALUE."
            if "`" in message and "--out" not in message
            else message
        ) from None
    own = [_own_encoding(text) for text in encodings]
    fewer = _fewer_rows(summary)
    features = _features(own, summary)
    raw = {"title": f"Which encoding suits {name}?", "dataset": data | fewer}
    raw["pca"] = (
        {"components": features, "signs": "random"} if features < summary.features else "none"
    )
    raw |= copy.deepcopy(_FIELD)
    raw["encoding"] += [entry for entry in own if entry not in raw["encoding"]]
    for note in override(raw, changes):
        options.progress.say(note)
    if sizes := _subsampling(fewer, loading.load(raw)):
        about = f"To be quick, this subsamples {sizes} for each split"
        options.progress.say(f"{about}, of {sum(summary.train) + sum(summary.test):,} rows in all.")
        # Without the file's size, which may change under the same config.
        raw.setdefault("about", f"{about}.")
    raw["describes"] = str(Claim.of(loading.load(raw), data_only=True))
    text = _HEADING + yaml_file.dump(raw)
    with folder.locked():
        for attempt in count(1):
            path = folder.path / f"compare{(f'-{attempt}' if attempt > 1 else '')}.yaml"
            if not path.exists():
                folder.write(path.name, text)
            if path.read_bytes() == text.encode():
                break
    return path
