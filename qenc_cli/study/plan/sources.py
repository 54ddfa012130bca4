"""A config's data sets. Each is read only if the store cannot say enough about it."""

from dataclasses import asdict, dataclass
from functools import cache, lru_cache
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from qenc_cli import datasets
from qenc_cli.config.data import AdHoc, Data, Pca, Rows, Scaling
from qenc_cli.config.keys import METHOD, identity
from qenc_cli.config.study import Config
from qenc_cli.errors import InputError, RunError
from qenc_cli.store.records import Record, Store, digest
from qenc_cli.study.plan.sweeps import Sweeps

if TYPE_CHECKING:
    from qenc_cli.datasets.preparation import Prepared
    from qenc_cli.datasets.table import Table
    from qenc_cli.models.tasks import LearningTask

_DEFAULT_COMPONENTS = 4


@dataclass(frozen=True, eq=False)
class Summary:
    """Of the first seed's split. `train` and `test` count each class's rows."""

    classes: list[str]
    train: list[int]
    test: list[int]
    drawn_from: int
    features: int
    pca_rows: dict[str, int]
    fixed_test: bool
    pixels: bool
    notes: list[str]
    grouped: bool = False


@dataclass(frozen=True, eq=False)
class DataSetup:
    """A data set with one way to prepare it. `table` is the key of its rows."""

    data: Data
    pca: Pca
    scaling: Scaling
    summary: Summary
    table: str
    key: str

    @property
    def features(self) -> int:
        return (
            self.pca.components if isinstance(self.pca.components, int) else self.summary.features
        )

    @property
    def varies(self) -> bool:
        """Whether the seed changes the features."""
        drawn = self.data.train_size is not None or self.pca.signs == "random"
        return drawn or not self.summary.fixed_test

    @property
    def task(self) -> "LearningTask":
        from qenc_cli.models.tasks import Classification

        return Classification(tuple(self.summary.classes))

    def prepared(self, table: "Table", seed: int) -> "Prepared":
        from qenc_cli.datasets.preparation import prepare

        seed = seed if self.varies else 0
        return prepare(table, self.task.split, self.data, self.pca, self.scaling, seed)


@lru_cache(1)
def _read(contents: str, settings: Data) -> "Table":
    """The last table is kept, since `compare` looks at it before it runs its study."""
    table = datasets.load(settings)
    if digest(datasets.fingerprint(settings)) != contents:
        raise RunError(f"`{settings.title}` was changed while qenc was running. Run it again.")
    return table


class Sources:
    """`found` gathers new summaries, for whoever may write to the store."""

    def __init__(self, config: Config, store: Store) -> None:
        self._config = config
        self._store = store
        self._settings: dict[str, Data] = {}
        self.found: dict[str, Record] = {}
        self.table = cache(lambda key: _read(key, self._settings[key]))
        self.hash_of = cache(self._hash_of)
        self.summary = cache(self._summary)

    def _hash_of(self, source: Data) -> str:
        key = digest(datasets.fingerprint(source))
        self._settings[key] = source
        return key

    def _keys(self, data: Data) -> tuple[str, str]:
        table = self.hash_of(datasets.source_of(data))
        rows = {key: v for key, v in data.keyed_options().items() if key in Rows.model_fields}
        return table, digest(METHOD, table, rows)

    def _summary(self, data: Data) -> Summary:
        table, rows = self._keys(data)
        key = digest("summary", rows, self._config.seeds[0])
        if (record := self._store.get(key)) is None:
            summary = _summarise(self.table(table), data, self._config.seeds[0])
            record = self.found[key] = Record(asdict(summary))
        return Summary(**record.facts)

    def setup(self, data: Data, pca: Pca, scaling: Scaling) -> DataSetup:
        summary = self.summary(data)
        (table, rows) = self._keys(data)
        if pca.components == "auto":
            fits = summary.features > _DEFAULT_COMPONENTS <= summary.pca_rows[pca.fit_on]
            pca = pca.changed(components=_DEFAULT_COMPONENTS if fits else "none")
        if isinstance(data, AdHoc):
            pca = Pca(components="none")
            scaling = Scaling(name="none", rescale="always")
        if scaling.name == "auto":
            scaling = scaling.changed(name="minmax", outliers="clip")
        if isinstance(pca.components, int):
            limits = {"features": summary.features, "training rows": summary.pca_rows[pca.fit_on]}
            noun, most = min(limits.items(), key=lambda item: item[1])
            if pca.components > most:
                raise InputError(
                    f"{self._config.source}: `pca` must be at most {most}, the number of {noun} of "
                    f"`{data.title}`, but is {pca.components}. Lower it, or write `pca: none`."
                )
        else:
            pca = Pca(components="none")
        return DataSetup(data, pca, scaling, summary, table, digest(rows, identity([pca, scaling])))

    def setups(self) -> list[DataSetup]:
        config = self._config
        every = (
            self.setup(*parts) for parts in product(config.dataset, config.pca, config.scaling)
        )
        return list({(one.data, one.key): one for one in every}.values())

    def described(self) -> list[dict[str, Any]]:
        sweeps = Sweeps(self._config)
        return [
            {
                "name": data.title,
                "swept": sweeps.of(dataset=data),
                "hash": self._keys(data)[0],
                **asdict(self.summary(data)),
            }
            for data in self._config.dataset
        ]


def _summarise(table: "Table", data: Data, seed: int) -> Summary:
    from qenc_cli.datasets.preparation import feature_count, rows_to_fit
    from qenc_cli.models.tasks import Classification

    chosen = Classification.split(table, data, seed)
    train, test = (
        np.bincount(chosen.y[rows], minlength=len(chosen.classes)).tolist()
        for rows in (chosen.train, chosen.test)
    )
    pca_rows = {on: len(rows_to_fit(chosen, on)) for on in ("train", "all_classes", "all_rows")}
    notes = [*table.notes]
    if isinstance(data, AdHoc):
        notes.append("It is used as it is: `pca` and `scaling` would undo its construction.")
    fixed = table.test_from is not None
    features = feature_count(table, chosen)
    return Summary(
        chosen.classes,
        train,
        test,
        chosen.drawn_from,
        features,
        pca_rows,
        fixed,
        table.pixels,
        notes,
        table.groups is not None,
    )
