"""A file of rows or a folder of images to predict, read as the training rows were."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from qenc_cli.arrays import Array
from qenc_cli.config.data import FileData
from qenc_cli.datasets import columns, image_layout
from qenc_cli.datasets.files import read_frames
from qenc_cli.datasets.image_files import WHITE, read_header, read_pixels
from qenc_cli.datasets.images import left_out_note, shown
from qenc_cli.datasets.schema import UNSEEN, Column, Schema, as_text
from qenc_cli.datasets.table import counted, listing
from qenc_cli.errors import InputError

_UNNAMED = "column "


@dataclass(frozen=True, eq=False)
class NewRows:
    """`cells` is (rows, the schema's columns). A row that `is_empty` has no feature at all."""

    ids: pd.DataFrame
    cells: Array
    is_empty: Array
    notes: list[str]


def read_new_rows(settings: FileData, schema: Schema, classes: list[str]) -> NewRows:
    """From `settings.path`, whose other settings are those of the training file."""
    path = settings.path
    if path.is_dir() or image_layout.is_image(path):
        return _images(path, schema)
    if not path.is_file():
        raise InputError(f"There must be a file `{path}`, but there is none.")
    faults = []
    for layout in _layouts(settings, schema):
        try:
            frame = _frame(layout, schema, classes)
        except InputError as error:
            faults.append(error)
            continue
        return _rows(frame, layout, schema)
    # The layout that found the columns, or else the one that was found from the file itself.
    raise next((fault for fault in faults[::-1] if "has no column" in str(fault)), faults[0])


def _images(path: Path, schema: Schema) -> NewRows:
    """One image, or all those in a folder at any depth. Their names are their ids."""
    image = schema.image
    if image is None or image.white is None or image.channels not in (1, 3):
        raise InputError(
            f"To classify {path}, the model must have been trained on grey or RGB images of a "
            "known shape in which black is 0, but it was not. Give a file of its columns."
        )
    folder = path if path.is_dir() else path.parent
    paths, others = image_layout.list_files(path) if path.is_dir() else ([path], [])
    notes = [left_out_note(image_layout.NO_IMAGE, others, folder)] if others else []
    if not paths:
        raise InputError(" ".join([f"{path} must hold images, but has none.", *notes]))
    cells = read_pixels(paths, [read_header(file) for file in paths], image, path)
    if image.white != WHITE:
        cells = cells * np.float32(image.white / WHITE)
    notes.append(f"The images are read as in training: {image}, with white as {image.white:g}.")
    ids = pd.DataFrame({"file": [shown(file, folder) for file in paths]})
    return NewRows(ids, cells, np.zeros(len(paths), bool), notes)


def _has_no_names(schema: Schema) -> bool:
    return all(name.startswith(_UNNAMED) for name in schema.names)


def _layouts(settings: FileData, schema: Schema) -> list[FileData]:
    """The new file may be laid out as the training file was, or have come from elsewhere."""
    # Codes such as 007 stay text.
    texts = tuple(column.name for column in schema.columns if column.kind == "category")
    groups = None if settings.groups == "none" else settings.groups
    settings = settings.changed(categorical=texts, groups=groups)
    free = settings.changed(header=None, separator=None, text_encoding=None, sheet=None)
    if _has_no_names(schema):
        layouts = [settings.changed(header=0), free.changed(header=0), free.changed(header=1)]
    else:
        layouts = [settings, free.changed(header=1), free.changed(label=None), free]
    return list(dict.fromkeys(layouts))


def _frame(settings: FileData, schema: Schema, classes: list[str]) -> pd.DataFrame:
    """With all of the schema's columns, and without blank rows and comments."""
    path = settings.path
    frame = read_frames(path, settings)[-1]
    if ids := _id_positions(frame, settings, schema):
        again = settings.changed(categorical=(*settings.categorical, *ids))
        frame = read_frames(path, again)[-1]
    if frame.attrs.get("sparse"):
        frame = frame.reindex(columns=schema.names, fill_value=0.0)
    is_comment = frame.iloc[:, 0].astype("str").str.startswith("#", na=False)
    frame = frame[frame.notna().sum(axis=1) > is_comment]
    if _has_no_names(schema):
        frame = _with_label_column(frame, settings, schema, classes)
    names = [name or f"{_UNNAMED}{position}" for position, name in enumerate(frame.columns)]
    for name in schema.names:
        # A name that is a number must not be taken for a position.
        if columns.simplified(name) not in map(columns.simplified, names):
            known = [columns.simplified(each) for each in schema.names]
            spare = [each for each in names if columns.simplified(each) not in known]
            raise InputError(
                f"{path} has no column `{name}`, which the training data has. "
                + (f"Its other columns are: {listing(spare)}." if spare else "Add it.")
            )
    if frame.empty:
        raise InputError(f"{path} must have rows, but has only a header.")
    return frame


def _with_label_column(
    frame: pd.DataFrame, settings: FileData, schema: Schema, classes: list[str]
) -> pd.DataFrame:
    """Where columns go by position, a label that is left out would shift those after it."""
    last = max(int(name.removeprefix(_UNNAMED)) for name in schema.names)
    position = str(settings.label).removeprefix(_UNNAMED)
    if not position.isdigit() or int(position) > last:
        return frame
    label = int(position)
    if frame.shape[1] == last:
        return frame.set_axis([f"{_UNNAMED}{i}" for i in range(last + 1) if i != label], axis=1)
    if frame.shape[1] > last and classes:
        codes = Column("", "category", classes).read(frame.iloc[:, label], schema.missing, "")
        if np.mean(codes == UNSEEN) > 0.9:
            raise InputError(
                f"{settings.path} has no header, so its column {label} must hold labels or be "
                "empty, as in the training file, but it holds other values."
            )
    return frame


def _id_positions(frame: pd.DataFrame, settings: FileData, schema: Schema) -> list[int]:
    used = {columns.simplified(str(name)) for name in (*schema.names, settings.label)}
    return [
        position
        for position, name in enumerate(frame.columns)
        if (columns.names_an_id(name) or name == settings.groups)
        and columns.simplified(name or f"{_UNNAMED}{position}") not in used
        and frame.iloc[:, position].notna().any()
    ]


def _rows(frame: pd.DataFrame, settings: FileData, schema: Schema) -> NewRows:
    source = str(settings.path)
    ids = frame.iloc[:, _id_positions(frame, settings, schema)]
    ids = ids.astype("str").fillna("").rename(columns={"": "id"})
    if ids.columns.empty:
        ids = pd.DataFrame({"row": frame.index.astype(str)})
    notes = list(frame.attrs.get("notes", []))
    names = [name or f"{_UNNAMED}{position}" for position, name in enumerate(frame.columns)]
    frame = frame.iloc[:, [columns.find(name, names, "", source) for name in schema.names]]
    frame = frame.set_axis(schema.names, axis=1)
    try:
        cells = schema.read(frame, source)
    except InputError as error:
        # The rest of its advice is for a config, which no longer has a say.
        raise InputError(
            str(error).partition(" Correct it")[0] + " Correct it, or leave the cell empty."
        ) from None
    for column, codes in zip(schema.columns, cells.T, strict=True):
        if column.kind == "category" and (is_new := codes == UNSEEN).any():
            unseen = as_text(frame.iloc[is_new, schema.names.index(column.name)]).unique()
            notes.append(
                f"`{column.name}` has a category that training never saw in "
                f"{counted(is_new.sum(), 'row')}: {listing(unseen, 5)}."
            )
    is_empty = frame.isna().all(axis=1).to_numpy()
    if is_empty.any():
        notes.append(
            f"No feature, and so no prediction, in {counted(is_empty.sum(), 'row')}: row "
            f"{listing(frame.index[is_empty], 5)}."
        )
    if gaps := int(np.isnan(cells[~is_empty]).sum()):
        notes.append(f"Filled {counted(gaps, 'missing value')} from the training rows.")
    return NewRows(ids, cells, is_empty, notes)
