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
    """A study's tables and fitted models, as `run`, `analyze` and `load` return them.

    This is a snapshot, so a later run in the same folder changes nothing here.

    Args:
        path: The study's folder.

    Example:
        >>> import qenc_cli
        >>> config = {"dataset": "iris", "encoding": "angle", "model": "qsvm", "seeds": 1}
        >>> results = qenc_cli.run(config, out="results/iris")
        >>> results.predictions("test", encoding="angle").columns.tolist()
        ['p_setosa', 'p_versicolor', 'p_virginica', 'label', 'predicted']
    """

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)
        self.folder = Folder(self.path.absolute())
        self.manifest = self.folder.manifest()
        if not self.manifest:
            raise InputError(
                f"{self.path} must be a study's folder, but has no readable manifest.json."
            )
        # Records can wait until they are asked for, since they never change.
        self.files = _read_tables(self.folder.path)

    def __repr__(self) -> str:
        return f"<Results of {self.path}, with {', '.join(self.files) or 'no table yet'}>"

    def is_current(self) -> bool:
        """Whether the folder still holds these results."""
        folder = self.folder
        return self.manifest == folder.manifest() and self.files == _read_tables(folder.path)

    def table(self, name: str) -> "pd.DataFrame":
        """The CSV file with this `name`, such as `analysis.csv` or `front.csv`, as a frame."""
        if name not in TABLES:
            raise InputError(f"There is no table `{name}`. {suggest(name, TABLES)}")
        if name not in self.files:
            raise InputError(f"{self.path} has no {name} yet. Run its command again.")
        try:
            return tables.parse(self.files[name])
        except ValueError:
            raise InputError(f"{self.path / name} is damaged. Running again rewrites it.") from None

    @cached_property
    def scores(self) -> "pd.DataFrame":
        """`scores.csv`: a row for each encoding, model, seed, scenario and split."""
        return self.table("scores.csv")

    @cached_property
    def epochs(self) -> "pd.DataFrame":
        """`epochs.csv`: a row for each epoch and split of each model that trains in epochs."""
        return self.table("epochs.csv")

    @cached_property
    def resources(self) -> "pd.DataFrame":
        """`resources.csv`: the qubits, depth and gates of each circuit in each scenario."""
        return self.table("resources.csv")

    def record(self, key: str, only: str | None = None) -> Record:
        """The stored fit or score whose `key` is in a table's column `trial` or `record`.

        With `only`, just the array of that name is read.
        """
        if (record := self.folder.store.get(key, only)) is None:
            # Damage that left no trace in the file's date would otherwise outlive the next run.
            with suppress(OSError):
                self.folder.store.remove(key)
            raise InputError(
                f"A record of {self.path} is missing or damaged. Running again restores it."
            )
        return record

    def matching(self, where: dict[str, Any]) -> "pd.DataFrame":
        """The rows of `scores` whose columns have the values in `where`."""
        rows = self.scores
        for key, value in where.items():
            if key not in rows:
                raise InputError(f"The scores have no column `{key}`. {suggest(key, rows)}")
            rows = rows[rows[key] == value]
        return rows

    def only(self, column: str, where: dict[str, Any]) -> str:
        """The one value of `column`, which is `trial` or `record`, in the rows matching `where`."""
        picked = self.matching(where).drop_duplicates(column)
        if picked.empty:
            raise InputError(f"{where} must pick one {column}, but picks 0. {self._cure(where)}")
        if len(picked) > 1:
            telling = picked.loc[:, :"split"].nunique(dropna=False)
            others = ", ".join(telling.index[telling > 1])
            raise InputError(
                f"{where} must pick one {column}, but picks {len(picked)}. "
                f"Also give one of: {others}."
            )
        return picked[column].iloc[0]

    def _cure(self, where: dict[str, Any]) -> str:
        """Names the first value of `where` that leaves no row."""
        rows = self.scores
        for key, value in where.items():
            if not (is_equal := rows[key] == value).any():
                return f"No such row has `{key}` {value!r}. {suggest(value, rows[key].dropna())}"
            rows = rows[is_equal]
        return "There are no scores yet."

    def predictions(self, split: str = "test", **where: Any) -> "pd.DataFrame":
        """What one model predicted for each row, in one scenario.

        Args:
            split: `test` or `train`.
            **where: Values of columns of `scores`, such as `encoding="angle", seed=0`. Give enough
                of them to leave one model and one scenario.

        Returns:
            A frame indexed by the rows' numbers in the data. It has the columns `label` and
            `predicted`, and for each class a probability, such as `p_setosa`.
        """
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
        """One fitted model, as a `Predictor` for new rows.

        Args:
            given: The `Encoding` or circuit, if the model's encoding came from Python. It is needed
                again because a study stores no code.
            **where: Values of columns of `scores`, such as `encoding="angle", seed=0`. Give enough
                of them to leave one model.
        """
        key = self.only("trial", where)
        return self.predictor(self.record(key), key, given)

    def predictor(self, fit: Record, trial: str, given: Any = None) -> "Predictor":
        """The `Predictor` of a stored `fit`, which is a trial's own or its refit on all rows.

        `trial` is that trial's key, and `given` is as for the method `trial`.
        """
        from qenc_cli.results.predictor import Predictor

        dataset = self.matching({"trial": trial}).dataset.iloc[0]
        preparation = self.record(fit.facts["preparation"])
        return Predictor(self.folder.path, dataset, fit, preparation, given)


def load(path: str | PathLike[str]) -> Results:
    """Read the results of an earlier run.

    Args:
        path: The study's folder.

    Returns:
        Its `Results`, with the tables as data frames and the fitted models.

    Example:
        >>> import qenc_cli
        >>> config = {"dataset": "iris", "encoding": "angle", "model": "qsvm", "seeds": 1}
        >>> _ = qenc_cli.run(config, out="results/iris")
        >>> qenc_cli.load("results/iris").scores.query("encoding == 'angle'").split.tolist()
        ['train', 'test']
    """
    return Results(path)
