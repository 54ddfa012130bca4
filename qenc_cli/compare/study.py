"""A study's scores, labelled so that nothing but seeds is ever pooled.

A *context* is a data set with its preparation. A *contender* is an encoding (`entry`, with swept
options) under a model and training (`variant`). A *cell* is a scenario, device and number of shots.
"""

from functools import cache, cached_property
from math import isfinite
from typing import Any

import pandas as pd

from qenc_cli.arrays import Array
from qenc_cli.compare import labels
from qenc_cli.compare.names import names_of
from qenc_cli.compare.scales import METRIC_NAMES, scale_of
from qenc_cli.config.models import RAW
from qenc_cli.config.scenarios import SCENARIOS, Scenario
from qenc_cli.config.study import DEVICE
from qenc_cli.errors import InputError
from qenc_cli.results.snapshot import Results

UNEVEN = 1.5


class Study:
    """The context named `setting` comes first, and so leads a report."""

    def __init__(self, results: Results, setting: str | None = None) -> None:
        self.results = results
        self.facts = results.manifest["study"]
        self.sweeps: dict[str, str] = self.facts["sweeps"]
        self.encodings: list[str] = self.facts["encodings"]
        self.is_regression = not self.facts["datasets"][0]["classes"]
        self.names = names_of(self.is_regression)
        everything = results.scores
        quantum = everything[everything.encoding != "none"]
        self.context_columns = labels.varying(quantum, labels.context_columns(self.sweeps))
        self.variant_columns = ["model"] if len(self.facts["models"]) > 1 else []
        self.variant_columns += labels.swept_in(self.sweeps, "model", "training")
        planned = pd.DataFrame([cell["columns"] for cell in self.facts["cells"]])
        self.cell_columns = ["scenario", *labels.varying(planned, ["device"])]
        self.cell_columns += labels.swept_in(self.sweeps, "scenario", "device")
        self.cell_columns += labels.varying(planned, ["shots"])
        planned = planned.reindex(columns=list(dict.fromkeys([*planned, *self.cell_columns])))
        self._planned = labels.blank_unswept(planned, self.sweeps)
        names = labels.label(self._planned, self.cell_columns)
        self.cells: dict[str, dict[str, Any]] = dict(zip(names, self.facts["cells"], strict=True))
        scores = self.labelled(quantum)
        # In the config's order, whichever leads.
        self.context_names: list[str] = list(scores.context.unique())
        self._setting = setting and _named(setting, self.context_names)
        self.scores = _quick_to_slice(self.setting_first(scores))
        self.baselines = _quick_to_slice(everything[everything.encoding == "none"])
        self._matching = cache(self._baselines_with)
        uneven = any(
            max(data["train"]) > UNEVEN * min(data["train"]) for data in self.facts["datasets"]
        )
        self.metric = "r2" if self.is_regression else "balanced_accuracy" if uneven else "accuracy"
        self.scale = scale_of(self.metric)
        self.metric_name = METRIC_NAMES[self.metric]

    def setting_first(self, rows: pd.DataFrame) -> pd.DataFrame:
        """These `labelled` rows, with those of the chosen context moved to the front."""
        if not self._setting:
            return rows
        return rows.sort_values("context", key=lambda name: name != self._setting, kind="stable")

    def labelled(self, frame: pd.DataFrame) -> pd.DataFrame:
        frame = frame.assign(
            **{column: None for column in (*self.cell_columns, "device") if column not in frame}
        )
        options = labels.swept_in(self.sweeps, "encoding", "model", "dataset")
        frame = labels.blank_unswept(frame, {column: self.sweeps[column] for column in options})
        for column in labels.swept_in(self.sweeps, "scenario", "device"):
            # By the plan, not by the rows, of which a partial study may have only some.
            owners = self._planned[self._planned[column].notna()][self.sweeps[column]]
            owner = frame[self.sweeps[column]]
            frame[column] = frame[column].where(owner.isin(owners) | owner.isna())
        entry = ["encoding", *labels.swept_in(self.sweeps, "encoding")]
        # Scored ideally, a model that trained under a swept device is told apart by that device.
        trained = labels.swept_in(self.sweeps, "device") * ("trained_on" in self.sweeps)
        device_free = frame.assign(**{c: frame[c].where(frame.device.notna()) for c in trained})
        on_trained = frame.assign(**{c: frame[c].where(frame.trained_on.notna()) for c in trained})
        contender = labels.label(frame, entry)
        if "model" in self.variant_columns and len(frame):
            contender += " with " + frame.model.map(self.names.phrase).astype("str")
        rest = [column for column in self.variant_columns + trained if column != "model"]
        settings = labels.label(on_trained, rest)
        return frame.assign(
            context=labels.label(frame, self.context_columns),
            entry=labels.label(frame, entry),
            variant=labels.label(on_trained, self.variant_columns + trained, self.names),
            contender=contender.where(settings == "", contender + ", " + settings),
            cell=labels.label(device_free, self.cell_columns),
        )

    @cached_property
    def resources(self) -> pd.DataFrame:
        rows = self.setting_first(self.labelled(self.results.resources))
        return rows.assign(where_run=labels.label(rows, self.place_columns))

    @cached_property
    def circuits(self) -> dict[tuple[str, str, str], dict[str, Any]]:
        """The first seed's resources, by context, contender and `place_of` a cell."""
        rows = self.resources.to_dict("records")
        return {(row["context"], row["contender"], row["where_run"]): row for row in rows}

    @cached_property
    def _places(self) -> dict[str, str]:
        return dict(zip(self.cells, labels.label(self._planned, self.place_columns), strict=True))

    def place_of(self, cell: str) -> str:
        """A cell's name without its shots."""
        return self._places[cell]

    @cached_property
    def doubled(self) -> dict[str, str]:
        """For each cell that has one, the cell that checks it at twice the noise."""
        return {
            name: twice_name
            for twice_name, twice in self.cells.items()
            for name, cell in (self.cells.items() if scenario_of(twice).is_doubled else ())
            if _doubles(twice, cell)
        }

    @cached_property
    def device_cells(self) -> list[str]:
        """Each device scenario at its most shots; exact only if it must be, as that hides noise."""
        cells = self.cells
        checks = set(self.doubled.values())
        by_shots = sorted(
            (name for name in cells if not is_ideal(cells[name]) and name not in checks),
            key=lambda name: (isfinite(shots_of(cells[name])), shots_of(cells[name])),
        )
        most = {self.place_of(name): name for name in by_shots}
        return [name for name in cells if name in most.values()]

    @property
    def place_columns(self) -> list[str]:
        """Those of a cell's columns that change its circuits."""
        return [column for column in self.cell_columns if column != "shots"]

    def device_of(self, cell: str) -> str | None:
        """A live backend's name stands for its simulation too, which must never pass for it."""
        facts = self.cells[cell]
        device = facts["columns"]["device"]
        return f"simulated {device}" if scenario_of(facts).is_simulated_device else device

    def has_dd(self, cell: str) -> bool:
        return bool(scenario_of(self.cells[cell]).without_dd)

    def device_and_dd(self, cell: str) -> str | None:
        """`device_of`, saying so if its circuits were decoupled."""
        return f"{self.device_of(cell)} with DD" if self.has_dd(cell) else self.device_of(cell)

    def lacks_leading_split(self, cell: str) -> bool:
        """Whether it was scored on the training rows alone, as hardware often is."""
        splits = set(self.scores.split[self.scores.cell == cell])
        return bool(splits) and self.splits[0] not in splits

    def label_of(self, cell: str, columns: list[str]) -> str:
        return labels.label(self._planned.iloc[[list(self.cells).index(cell)]], columns).iloc[0]

    @cached_property
    def contexts(self) -> dict[str, pd.DataFrame]:
        return dict(iter(self.scores.groupby("context", sort=False)))

    @cached_property
    def splits(self) -> list[str]:
        return [split for split in ("test", "train") if (self.scores.split == split).any()]

    @cached_property
    def headline(self) -> str:
        """The cell that encodings are ranked in: if it can be, the ideal one with most shots."""
        present = self.scores.cell[self.scores.split == self.splits[0]].unique()
        return max(
            present,
            key=lambda name: (is_ideal(self.cells[name]), shots_of(self.cells[name])),
        )

    def leading(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows[(rows.split == self.splits[0]) & (rows.cell == self.headline)]

    def _baselines_with(self, column: str, value: object) -> Array:
        """Which baselines go with this value. Those on all columns serve every preparation."""
        matches = (self.baselines[column] == value).to_numpy()
        if column != "split" and self.sweeps.get(column, column) != "dataset":
            return matches | self.baselines.model.str.endswith(RAW).to_numpy(bool)
        return matches

    def baselines_of(self, rows: pd.DataFrame, split: str) -> pd.DataFrame:
        """The baselines of the context that `rows` lie in."""
        kept = self._matching("split", split)
        for column in self.context_columns:
            if pd.notna(value := rows[column].iloc[0]):
                kept = kept & self._matching(column, value)
        return self.baselines[kept]

    def data_of(self, rows: pd.DataFrame) -> dict[str, Any]:
        """Swept data sets share a name, and differ in their swept columns."""
        first = rows.iloc[0]
        return next(
            data
            for data in self.facts["datasets"]
            if data["name"] == first.dataset
            and all(
                pd.isna(first[c]) or str(first[c]) == str(v) or first[c] == v
                for c, v in data["swept"].items()
            )
        )

    @property
    def missing(self) -> int:
        return self.facts["rows_expected"] - len(self.results.scores)


def _quick_to_slice(frame: pd.DataFrame) -> pd.DataFrame:
    """pandas slices each column of text on its own, and a sweep takes thousands of slices."""
    return frame.astype(dict.fromkeys(frame.select_dtypes("str"), object)).copy()


def _named(setting: str, names: list[str]) -> str:
    if len(names) < 2:
        raise InputError("`--setting` needs a study with several settings of the data scored.")
    for name in names:
        if name.replace(" ", "") == setting.replace(" ", ""):
            return name
    raise InputError(
        f"`--setting` must be one of the study's {len(names):,} settings of the data, such as "
        f"`{names[1]}`, but is `{setting}`. The report's table of each setting names them."
    )


def scenario_of(cell: dict[str, Any]) -> type[Scenario]:
    return SCENARIOS[cell["kind"]]


def _doubles(twice: dict[str, Any], cell: dict[str, Any]) -> bool:
    if not scenario_of(cell).is_simulated_device or scenario_of(cell).is_doubled:
        return False
    if twice["method"] != {"sequence": None} | cell["method"]:
        return False
    if any(twice["columns"][column] != cell["columns"][column] for column in ("device", "shots")):
        return False
    device = DEVICE.single(cell["device"]).doubled()
    return twice["device"] == {"name": device.name, **device.options()}


def is_ideal(cell: dict[str, Any]) -> bool:
    return cell["device"] is None


def shots_of(cell: dict[str, Any]) -> float:
    shots = cell["columns"]["shots"]
    return float("inf") if shots == "exact" else shots
