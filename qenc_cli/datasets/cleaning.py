"""Frames as read → a table, with a note of everything that was done to it."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from qenc_cli.arrays import Array
from qenc_cli.config.data import FileData, image_axes
from qenc_cli.datasets import columns, dates, grouping, leaks, outliers, targets
from qenc_cli.datasets.inference import Inference
from qenc_cli.datasets.schema import UNSEEN, Column, ImageFormat, Schema, as_text, is_missing
from qenc_cli.datasets.table import Table, counted, listing
from qenc_cli.engine.memory import release_freed_memory
from qenc_cli.errors import InputError


@dataclass
class _Features:
    """The columns that are used; and of those left out, the ones that may relate rows."""

    positions: list[int] = field(default_factory=list)
    columns: list[Column] = field(default_factory=list)
    values: list[Array] = field(default_factory=list)
    ids: dict[str, Array] = field(default_factory=dict)
    clocks: dict[str, Array] = field(default_factory=dict)


def clean(frames: list[pd.DataFrame], settings: FileData) -> Table:
    """The second frame, if there is one, is the test set. It decides nothing."""
    return _Cleaning(frames[0], settings).table(frames[1] if len(frames) > 1 else None)


class _Cleaning:
    def __init__(self, frame: pd.DataFrame, settings: FileData) -> None:
        self._settings = settings
        self._source: str = frame.attrs["source"]
        self._frame = _trimmed(frame)
        self._names: list[str] = list(self._frame.columns)
        self._inference = Inference(settings, self._source, frame.attrs.get("decimal"))
        self._notes = self._inference.notes
        if settings.label is None:
            raise InputError(
                f"`label` (or --label) must name the column to predict in {self._source}: "
                f"{listing(self._names, 25)}."
            )
        self._label = self._positions("label")[0]
        self._groups = [] if settings.groups == "none" else self._positions("groups")
        self._keep = self._positions("keep")
        unwanted = {self._label, *self._groups, *self._positions("drop")}
        candidates = dict.fromkeys(self._keep or range(len(self._names)))
        self._wanted = [position for position in candidates if position not in unwanted]

    def _positions(self, key: str) -> list[int]:
        given = getattr(self._settings, key)
        listed = given if isinstance(given, tuple) else [] if given is None else [given]
        return [columns.find(name, self._names, f"`{key}` names", self._source) for name in listed]

    def table(self, test: pd.DataFrame | None) -> Table:
        rows = len(self._frame) + (0 if test is None else len(_trimmed(test)))
        self._notes.append(
            f"Read {rows:,} rows of {len(self._names)} columns; the label is "
            f"`{self._names[self._label]}`."
        )
        self._notes += self._frame.attrs.get("notes", [])
        frame, labels = self._labelled(self._frame, self._label, self._wanted)
        name = self._names[self._label]
        label = targets.label_column(self._inference, frame.iloc[:, self._label], labels, name)
        is_number = label.kind == "number"
        if is_number:
            frame, y = self._numbers(frame, self._label, label)
        else:
            y = label.read(labels, (), self._source).astype(int)
        features = self._features(frame, y, is_number) if len(frame) else _Features()
        if not features.columns:
            raise InputError(
                f"{self._source} must have rows and a feature, but none is left. "
                + " ".join(self._notes)
            )
        pixels = self._settings.pixels
        if pixels is None:
            pixels = self._are_images
        release_freed_memory()
        X = np.array(features.values).T
        image = self._image_format(features, X) if pixels else None
        schema = Schema(features.columns, self._inference.missing, image)
        groups = self._related(frame, features, grouping.halves(y) if is_number else y)
        table = Table(X, y, list(label.categories), schema, groups, None, pixels, self._notes)
        self._describe(table, frame.iloc[:, features.positions])
        if test is not None:
            table = self._with_test_set(table, _trimmed(test), frame, features.positions, label)
        return table

    @property
    def _are_images(self) -> bool:
        named = [columns.names_a_pixel(self._names[position]) for position in self._wanted]
        return self._has_shape or 2 * sum(named) > len(named)

    @property
    def _has_shape(self) -> bool:
        return bool(self._frame.attrs.get("images") or self._settings.image_size)

    def _image_format(self, features: _Features, X: Array) -> ImageFormat | None:
        """As `image_size` says, or else the file's axes, if the features are just those pixels."""
        are_numbers = all(column.kind == "number" for column in features.columns)
        if (size := self._settings.image_size) is None:
            image = ImageFormat.of_axes(self._frame.attrs.get("images") or (), X)
            is_whole = image and features.positions == list(range(image.size))
            return image if is_whole and are_numbers else None
        height, width, channels = image_axes(size)
        image = ImageFormat(height, width, channels or 1).with_white_of(X)
        if image.size != X.shape[1] or not are_numbers:
            raise InputError(
                f"For a file, `image_size` must be the shape of its {X.shape[1]:,} features, all "
                f"of them numbers, but `{size}` makes {image.size:,} values."
            )
        return image

    def _labelled(
        self, frame: pd.DataFrame, label: int, features: list[int], noun: str = "row"
    ) -> tuple[pd.DataFrame, pd.Series]:
        """The rows that have a label and a feature, and their labels."""
        labels = as_text(frame.iloc[:, label])
        # A minus sign is a common name for a class.
        absent = is_missing(labels, [mark for mark in self._inference.missing if mark != "-"])
        usable = ~absent & frame.iloc[:, features].notna().any(axis=1)
        if not usable.all():
            marks = listing(f"`{mark}`" for mark in labels[absent].unique() if mark)
            why = (
                f" ({marks} is read as missing; the option `missing` changes that)" if marks else ""
            )
            for lacking, is_dropped in ((f"label{why}", absent), ("feature", ~usable & ~absent)):
                if is_dropped.any():
                    self._notes.append(
                        f"Dropped {counted(is_dropped.sum(), noun)} with no {lacking}: "
                        f"row {listing(frame.index[is_dropped], 5)}."
                    )
        return frame[usable], labels[usable]

    def _numbers(
        self, frame: pd.DataFrame, position: int, label: Column
    ) -> tuple[pd.DataFrame, Array]:
        """Without the rows whose label is a dash, or a code that `missing` lists."""
        y = label.read(frame.iloc[:, position], self._inference.missing, frame.attrs["source"])
        if (absent := np.isnan(y)).any():
            self._notes.append(
                f"Dropped {counted(absent.sum(), 'row')} with no number for a label: row "
                f"{listing(frame.index[absent], 5)}."
            )
        return frame[~absent], y[~absent]

    def _features(self, frame: pd.DataFrame, y: Array, is_number: bool) -> _Features:
        features = _Features()
        left_out: dict[str, list[str]] = defaultdict(list)
        categorical = self._positions("categorical")
        for position in self._wanted:
            cells = frame.iloc[:, position]
            name = self._names[position]
            is_chosen = position in self._keep or position in categorical
            # An id such as 17b is no number with a stray letter.
            is_text_id = columns.names_an_id(name) and not pd.api.types.is_numeric_dtype(cells)
            is_category = position in categorical or (is_text_id and not is_chosen)
            noted = len(self._notes)
            read = self._inference.columns(cells, name, is_category)
            values = [column.read(cells, self._inference.missing, self._source) for column in read]
            is_pixel = self._settings.pixels is not False and self._is_pixel(name)
            if is_chosen or is_pixel or len(read) > 1:
                reason = None
            elif is_number:
                reason = leaks.why_no_predictor(read[0], values[0], y, len(self._wanted) == 1)
            else:
                reason = leaks.why_no_feature(read[0], values[0], y)
            name = name or f"column {position}"
            if reason is None:
                self._require_plain_dates(read[0], cells)
                features.positions.append(position)
                features.columns += [replace(column, name=name) for column in read]
                features.values += values
                continue
            del self._notes[noted:]
            left_out[reason].append(name)
            if reason == leaks.ID:
                features.ids[name] = np.where(self._is_missing(cells), np.nan, values[0])
            elif reason == leaks.DATE or (reason == leaks.COUNTER and columns.names_a_clock(name)):
                features.clocks[name] = values[0]
        self._notes += [f"Left out as {why}: {listing(names)}." for why, names in left_out.items()]
        if left_out.keys() - {"empty", "constant"}:
            self._notes[-1] += " To choose the features yourself, list them in `keep`."
        return features

    def _is_missing(self, cells: pd.Series) -> pd.Series:
        return is_missing(as_text(cells), self._inference.missing)

    def _is_pixel(self, name: str) -> bool:
        """An image's constant border stays. An id beside the pixels does not."""
        is_image = self._settings.pixels or self._has_shape
        return columns.names_a_pixel(name) or bool(is_image and not columns.names_an_id(name))

    def _require_plain_dates(self, column: Column, cells: pd.Series) -> None:
        if column.kind == "date" and dates.is_day_first(as_text(cells)) is None:
            raise InputError(
                f"{self._source}: the dates of `{column.name}` may have the day or the month "
                "first. Write them as 2025-12-31, or leave the column out."
            )

    def _related(self, frame: pd.DataFrame, features: _Features, y: Array) -> Array | None:
        if self._groups:
            groups = grouping.codes_of(self._group_names(frame, self._groups[0]).to_numpy())
            self._notes.append(grouping.note(f"`{self._names[self._groups[0]]}`", groups))
            return groups
        if self._settings.groups == "none":
            return None
        cure = "To change that, set `groups` to another column or to `none`."
        if name := grouping.repeating_id(features.ids, y):
            groups = grouping.codes_of(features.ids[name])
            self._notes.append(f"{grouping.note(f'`{name}`', groups)} {cure}")
            return groups
        for name, times in features.clocks.items():
            if (blocks := grouping.blocks_of_time(times, y)) is not None:
                self._notes.append(
                    f"Along `{name}` the labels come in runs, so rows are held out in "
                    f"{len(np.unique(blocks))} blocks of time. {cure}"
                )
                return grouping.codes_of(blocks)
        return None

    def _group_names(self, frame: pd.DataFrame, position: int) -> pd.Series:
        names = as_text(frame.iloc[:, position])
        if (absent := is_missing(names, self._inference.missing)).any():
            raise InputError(
                f"{frame.attrs['source']}, row {absent.idxmax()}: the `groups` column must be "
                "filled, but is empty."
            )
        return names

    def _describe(self, table: Table, cells: pd.DataFrame) -> None:
        names = table.columns
        self._notes.append(
            f"Features come from {counted(len(names), 'column')}"
            f"{', as pixels' if table.pixels else ''}: "
            f"{listing(names, 4 if table.pixels else 40)}."
        )
        if table.categories:
            self._notes.append(f"One-hot encoded: {listing(names[i] for i in table.categories)}.")
        marks: Counter[str] = Counter()
        read = (i for i, column in enumerate(table.schema.columns) if column.kind != "dash")
        for position, index in enumerate(read):
            if (gaps := np.isnan(table.x[:, index])).any():
                marks.update(as_text(cells.iloc[gaps, position]).value_counts().to_dict())
        if marks:
            shown = (f"{n:,} {f'`{mark}`' if mark else 'empty'}" for mark, n in marks.most_common())
            self._notes.append(
                f"Filling missing values from the training rows: {listing(shown)}. The option "
                "`missing` lists the texts that count as missing."
            )
        numeric = [] if table.pixels else sorted(set(range(len(names))) - set(table.categories))
        if wild := [names[i] for i in numeric if np.isfinite(outliers.limits(table.x[:, i])).any()]:
            self._notes.append(
                f"Some values of {listing(wild)} lie so far out that they would flatten the rest. "
                "The default scaling pulls them in, and `scaling: minmax` does not."
            )

    def _with_test_set(
        self,
        table: Table,
        test: pd.DataFrame,
        train: pd.DataFrame,
        features: list[int],
        label: Column,
    ) -> Table:
        source = f"the test set in {test.attrs['source']}"
        positions = [self._label, *self._groups, *features]
        if test.attrs.get("sparse"):
            test = test.reindex(columns=self._names, fill_value=0.0)
        if (names := list(test.columns)) != self._names:
            wanted = [self._names[position] for position in positions]
            positions = [columns.find(n, names, "the training file has", source) for n in wanted]
        features = positions[1 + len(self._groups) :]
        test, labels = self._labelled(test, positions[0], features, "test row")
        unseen: Iterable[str] = ()
        if table.classes:
            y = label.read(labels, (), source).astype(int)
            # A class that only the test set has is refused later, unless `classes` leaves it out.
            codes, unseen = pd.factorize(labels[y == UNSEEN])
            y[y == UNSEEN] = len(table.classes) + codes
        else:
            test, y = self._numbers(test, positions[0], label)
        X = table.schema.read(test.iloc[:, features].set_axis(table.schema.names, axis=1), source)
        if self._groups:
            trained = set(self._group_names(train, self._groups[0]))
            if shared := trained & set(self._group_names(test, positions[1])):
                raise InputError(
                    f"No group may be in both {self._source} and its test set, but "
                    f"{listing(sorted(shared))} is."
                )
        groups = table.groups
        if groups is not None:
            groups = np.r_[groups, groups.max() + 1 + np.arange(len(y))]
        return replace(
            table,
            x=np.vstack([table.x, X]),
            y=np.r_[table.y, y],
            classes=[*table.classes, *unseen],
            groups=groups,
            test_from=len(table.y),
        )


def _trimmed(frame: pd.DataFrame) -> pd.DataFrame:
    """Without blank rows, and without the blank margins of a spreadsheet."""
    filled = frame.notna().to_numpy()
    named = np.array([bool(name) for name in frame.columns])
    return frame.iloc[filled.any(axis=1), named | filled.any(axis=0)]
