"""A study's results, as they were when its folder was opened."""

from contextlib import suppress
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qenc_cli.errors import InputError, suggest
from qenc_cli.results import tables
from qenc_cli.store.folder import TABLES, Folder
from qenc_cli.store.records import Record

if TYPE_CHECKING:
    import pandas as pd

    from qenc_cli.results.predictor import Predictor


def _read_tables(folder: Path) -> dict[str, bytes]:
    return {name: (folder / name).read_bytes() for name in TABLES if (folder / name).is_file()}


class Results:
    """A snapshot: a later run in the same folder changes nothing here.

    The tables are read at once and parsed on first use. Records are read when asked for, since
    each is stored under the hash of what made it.
    """

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)
        self.folder = Folder(self.path.absolute())
        self.manifest = self.folder.manifest()
        if not self.manifest:
            raise InputError(
                f"{self.path} must be a study's folder, but has no readable manifest.json."
            )
        self.files = _read_tables(self.folder.path)

    def is_current(self) -> bool:
        """Whether the folder still holds these results."""
        folder = self.folder
        return self.manifest == folder.manifest() and self.files == _read_tables(folder.path)

    def table(self, name: str) -> "pd.DataFrame":
        if name not in self.files:
            raise InputError(f"{self.path} has no {name} yet. Run its command again.")
        try:
            return tables.parse(self.files[name])
        except ValueError:
            raise InputError(f"{self.path / name} is damaged. Running again rewrites it.") from None

    @cached_property
    def scores(self) -> "pd.DataFrame":
        return self.table("scores.csv")

    @cached_property
    def epochs(self) -> "pd.DataFrame":
        return self.table("epochs.csv")

    @cached_property
    def resources(self) -> "pd.DataFrame":
        return self.table("resources.csv")

    def record(self, key: str, only: str | None = None) -> Record:
        if (record := self.folder.store.get(key, only)) is None:
            # Damage that left no trace in the file's date would otherwise outlive the next run.
            with suppress(OSError):
                self.folder.store.remove(key)
            raise InputError(
                f"A record of {self.path} is missing or damaged. Running again restores it."
            )
        return record

    def matching(self, where: dict[str, Any]) -> "pd.DataFrame":
        """The rows of `scores` that have these values."""
        rows = self.scores
        for key, value in where.items():
            if key not in rows:
                raise InputError(f"The scores have no column `{key}`. {suggest(key, rows)}")
            rows = rows[rows[key] == value]
        return rows

    def only(self, column: str, where: dict[str, Any]) -> str:
        """The key of the one `trial` or `record` that `where` picks."""
        picked = self.matching(where).drop_duplicates(column)
        if len(picked) != 1:
            telling = picked.loc[:, :"split"].nunique(dropna=False)
            others = ", ".join(telling.index[telling > 1])
            cure = f" Also give one of: {others}." if len(picked) else ""
            raise InputError(f"{where} must pick one {column}, but picks {len(picked)}.{cure}")
        return picked[column].iloc[0]

    def predictions(self, split: str = "test", **where: Any) -> "pd.DataFrame":
        """Each row's label, prediction and probabilities, in the one cell that `where` picks."""
        import pandas as pd

        where["split"] = split
        classes = pd.Index(self.record(self.only("trial", where)).facts["classes"])
        arrays = self.record(self.only("record", where)).arrays
        rows, labels, predicted = arrays[f"{split}_rows"].T
        index = pd.Index(rows.astype(int), name="row")
        if classes.empty:
            return pd.DataFrame({"label": labels, "predicted": predicted}, index)
        frame = pd.DataFrame(arrays[f"{split}_probabilities"], index, classes)
        return frame.add_prefix("p_").assign(label=classes[labels], predicted=classes[predicted])

    def trial(self, given: Any = None, /, **where: Any) -> "Predictor":
        """The one model that `where` picks. An encoding from Python must be `given` again."""
        key = self.only("trial", where)
        return self.predictor(self.record(key), key, given)

    def predictor(self, fit: Record, trial: str, given: Any = None) -> "Predictor":
        """Of a fit on the data of the trial with this key: the trial's own, or its refit."""
        from qenc_cli.results.predictor import Predictor

        dataset = self.matching({"trial": trial}).dataset.iloc[0]
        preparation = self.record(fit.facts["preparation"])
        return Predictor(self.folder.path, dataset, fit, preparation, given)


def load(path: str | PathLike[str]) -> Results:
    """The results in a study's folder."""
    return Results(path)
