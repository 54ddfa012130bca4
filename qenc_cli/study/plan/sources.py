"""A config's data sets. Each is read only if the store cannot say enough about it."""

from dataclasses import asdict, dataclass, field, replace
from functools import cache, cached_property, lru_cache
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from qenc_cli import datasets
from qenc_cli.arrays import Array
from qenc_cli.config.data import AdHoc, Data, FileData, Pca, QubitBudget, Rows, Scaling
from qenc_cli.config.keys import METHOD, identity
from qenc_cli.config.recipe import OF_FEATURES, Candidate
from qenc_cli.config.study import Config
from qenc_cli.errors import InputError, RunError
from qenc_cli.store.records import Record, Store, digest
from qenc_cli.study.plan.sweeps import Sweeps

if TYPE_CHECKING:
    from qenc_cli.datasets.preparation import Prepared
    from qenc_cli.datasets.splits import Split
    from qenc_cli.datasets.table import Table
    from qenc_cli.models.tasks import LearningTask

_DEFAULT_COMPONENTS = 4


@dataclass(frozen=True, eq=False)
class Summary:
    """Of the first seed's split. `train` and `test` count each class's rows.

    A label that is a number has no `classes`, and one count.
    """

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
    can_resize: bool = False


@dataclass(frozen=True, eq=False)
class DataSetup:
    """A data set with one way to prepare it. `table` and `rows` are the keys of its contents.

    With a `budget` of qubits, each encoding gets a setup of its own from `with_features`.
    """

    data: Data
    pca: Pca
    scaling: Scaling
    summary: Summary
    table: str
    rows: str
    budget: QubitBudget = field(default_factory=QubitBudget)

    @cached_property
    def key(self) -> str:
        return digest(self.rows, identity([self.pca, self.scaling]))

    @property
    def features(self) -> int:
        return (
            self.pca.components if isinstance(self.pca.components, int) else self.summary.features
        )

    @property
    def most_features(self) -> int:
        return min(self.summary.features, self.summary.pca_rows[self.pca.fit_on])

    @property
    def varies(self) -> bool:
        """Whether the seed changes the features."""
        drawn = self.data.train_size is not None or self.pca.signs == "random"
        return drawn or not self.summary.fixed_test

    @property
    def uses_labels(self) -> bool:
        return self.pca.select and self.features < self.summary.features

    @property
    def task(self) -> "LearningTask":
        from qenc_cli.models.tasks import task_of

        return task_of(self.summary.classes)

    def with_features(self, candidate: Candidate) -> "DataSetup":
        """With the candidate's `pca` and `select`. All columns are taken as they are."""
        if isinstance(self.data, AdHoc) or not candidate.keys() & {*OF_FEATURES}:
            return self
        count = min(candidate.get("pca", self.features), self.most_features)
        select = candidate.get("select", self.pca.select) or count == self.summary.features
        return replace(self, pca=self.pca.changed(components=count, select=select))

    def split(self, table: "Table", seed: int) -> "Split":
        kept = _many_splits if len(table.y) <= _SMALL_TABLE else _few_splits
        return kept(self.task, table, self.data, seed if self.varies else 0)

    def prepared(self, table: "Table", seed: int, labelled: Array | None = None) -> "Prepared":
        from qenc_cli.datasets.preparation import prepare

        chosen = self.split(table, seed)
        return prepare(table, chosen, self.pca, self.scaling, seed if self.varies else 0, labelled)


def _split(task: "LearningTask", table: "Table", data: Data, seed: int) -> "Split":
    return task.split(table, data, seed)


# A split that is drawn again has its features fitted again too.
_SMALL_TABLE = 10_000
_many_splits = lru_cache(512)(_split)
_few_splits = lru_cache(64)(_split)


@lru_cache(1)
def _read(contents: str, settings: Data) -> "Table":
    """The last table is kept, since `compare` looks at it before it runs its study."""
    table = datasets.load(settings)
    if digest(datasets.fingerprint(settings)) != contents:
        raise RunError(f"`{settings.title}` was changed while qenc was running. Run it again.")
    return table


class Sources:
    """`new_summaries` are for whoever may write to the store."""

    def __init__(self, config: Config, store: Store) -> None:
        self._config = config
        self._store = store
        self._settings: dict[str, Data] = {}
        self.new_summaries: dict[str, Record] = {}
        self.table = cache(lambda key: _read(key, self._settings[key]))
        self.hash_of = cache(self._hash_of)
        self.summary = cache(self._summary)

    def _hash_of(self, source: Data) -> str:
        key = digest(datasets.fingerprint(source))
        self._settings[key] = source
        return key

    def keys(self, data: Data) -> tuple[str, str]:
        """Of the table, and of the rows that are taken from it, whatever the task."""
        table = self.hash_of(datasets.source_of(data))
        rows = {key: v for key, v in data.keyed_options().items() if key in Rows.model_fields}
        return table, digest(METHOD, table, rows)

    def _summary(self, data: Data) -> Summary:
        table, rows = self.keys(data)
        task = datasets.source_of(data).task
        asked = [] if task == "classification" else [task]
        key = digest("summary", rows, self._config.seeds[0], *asked)
        if (record := self._store.get(key)) is None:
            summary = _summarise(self.table(table), data, self._config.seeds[0])
            record = self.new_summaries[key] = Record(asdict(summary))
        return Summary(**record.facts)

    def setup(
        self, data: Data, pca: Pca, scaling: Scaling, budget: QubitBudget | None = None
    ) -> DataSetup:
        summary = self._resized_summary(data, pca)
        table, rows = self.keys(data)
        rows = rows if summary.classes else digest(rows, "regression")
        setup = DataSetup(data, pca, scaling, summary, table, rows, budget or QubitBudget())
        if isinstance(data, AdHoc):
            as_it_is = Scaling(name="none", rescale="always")
            return replace(setup, pca=Pca(components="none"), scaling=as_it_is)
        has_own_features = self._config.has_own_features
        if pca.resize and pca.components == "auto" and not setup.budget.max_qubits:
            pca = pca.changed(components="none")
            setup = replace(setup, pca=pca)
        if scaling.name == "auto":
            are_images = pca.resize and pca.components == "none"
            name = "shared" if has_own_features or are_images else "minmax"
            setup = replace(setup, scaling=scaling.changed(name=name, outliers="clip"))
        if setup.budget.max_qubits:
            return setup
        if pca.components == "auto":
            fits = summary.features > _DEFAULT_COMPONENTS <= summary.pca_rows[pca.fit_on]
            pca = pca.changed(components=_DEFAULT_COMPONENTS if fits else "none")
        if isinstance(pca.components, int):
            self.require_features(setup, pca.components, "`pca`", "Lower it, or write `pca: none`.")
            return replace(setup, pca=pca)
        if has_own_features and scaling.name == "auto" and setup.most_features == summary.features:
            # Standardised, as columns must be before they share a scale.
            return setup.with_features({"pca": summary.features})
        return replace(setup, pca=Pca(components="none", resize=pca.resize))

    def _resized_summary(self, data: Data, pca: Pca) -> Summary:
        """To all that follows a resizing, its pixels are the data's columns."""
        from qenc_cli.datasets.table import require_size

        summary = self.summary(data)
        if (features := pca.resized_features) is None:
            return summary
        # A summary that an earlier version stored does not know.
        if not (summary.can_resize or _can_resize(self.table(self.keys(data)[0]))):
            cure = " If its columns are pixels, give their `image_size`." * isinstance(
                data, FileData
            )
            raise InputError(
                f"{self._config.source}: `resize` must have images of a known shape, but "
                f"`{data.title}` has none.{cure}"
            )
        require_size(summary.drawn_from, features, f"`{data.title}`, resized to {pca.resize},")
        return replace(summary, features=features)

    def require_features(self, setup: DataSetup, count: int, what: str, cure: str) -> None:
        if count > setup.most_features:
            noun = "features" if setup.most_features == setup.summary.features else "training rows"
            raise InputError(
                f"{self._config.source}: {what} must be at most {setup.most_features}, the number "
                f"of {noun} of `{setup.data.title}`, but is {count}. {cure}"
            )

    @cached_property
    def is_regression(self) -> bool:
        titles = {not self.summary(data).classes: data.title for data in self._config.dataset}
        if len(titles) > 1:
            raise InputError(
                f"{self._config.source}: a study's labels must be all classes or all numbers, but "
                f"`{titles[False]}` has classes and `{titles[True]}` numbers. Study them apart."
            )
        return True in titles

    def setups(self) -> list[DataSetup]:
        config = self._config
        parts = product(config.dataset, config.pca, config.scaling, config.qubits)
        every = [self.setup(*settings) for settings in parts]
        return list({(setup.data, setup.key, setup.budget): setup for setup in every}.values())

    def described(self) -> list[dict[str, Any]]:
        sweeps = Sweeps(self._config)
        return [
            {
                "name": data.title,
                "swept": sweeps.of(dataset=data),
                "hash": self.keys(data)[0],
                **asdict(self.summary(data)),
            }
            for data in self._config.dataset
        ]


def _can_resize(table: "Table") -> bool:
    return table.pixels and table.schema.image is not None


def _summarise(table: "Table", data: Data, seed: int) -> Summary:
    from qenc_cli.datasets.preparation import feature_count, rows_to_fit
    from qenc_cli.models.tasks import task_of

    chosen = task_of(table.classes).split(table, data, seed)
    train, test = (
        np.bincount(chosen.y[rows], minlength=len(chosen.classes)).tolist()
        if chosen.classes
        else [len(rows)]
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
        _can_resize(table),
    )
