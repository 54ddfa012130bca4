"""Settings for data and its preparation. A class's docstring is what `qenc list` shows."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from qenc_cli.config.base import Added, Count, File, Index, Named, Settings, option

Size = Annotated[float, Field(gt=0, lt=1)] | Count
ColumnRef = int | str
_IMAGE_SIZE = re.compile(r"([1-9][0-9]{0,3})(?:x([1-9][0-9]{0,3})(?:x([13]))?)?")


def image_axes(size: int | str) -> tuple[int, int, int | None]:
    """The height, the width and, if it gives them, the channels of a size such as 16 or 12x16x3."""
    if not (match := _IMAGE_SIZE.fullmatch(re.sub(" ?[xX×] ?", "x", str(size)))):
        raise ValueError(
            "a size must be a side such as 16, height x width such as 12x16, or those and 1 or 3 "
            f"channels such as 12x16x3, but is `{size}`."
        )
    height, width, channels = match.groups()
    return int(height), int(width or height), int(channels) if channels else None


def _checked_size(size: int | str) -> int | str:
    image_axes(size)
    return size


ImageSize = Annotated[int | str, AfterValidator(_checked_size)]


class Rows(Settings):
    classes: Annotated[tuple[ColumnRef, ...], Field(min_length=2)] | None = option(
        None, "the classes to keep, by default all"
    )
    first: Count | None = option(None, "use only this many rows from the top of the training file")
    train_size: Size | None = option(None, "how many rows to train on: a count or a fraction")
    test_size: Size | None = option(None, "how many rows to test on; 0.3 without a test set")
    folds: Annotated[Annotated[int, Field(ge=2, le=100)] | None, Added(2, before=None)] = option(
        None, "cross-validate with this many folds; each seed tests the next fold"
    )


class Labelled(Rows):
    task: Annotated[
        Literal["auto", "classification", "regression"], Added(3, before="classification")
    ] = option("auto", "whether the label is a class or a number; auto decides from its values")

    def keyed_options(self) -> dict[str, Any]:
        # What `auto` comes to is keyed with the rows, so a study of classes keeps its keys.
        options = super().keyed_options()
        return {key: v for key, v in options.items() if key != "task" or v == "regression"}


class BuiltinData(Labelled, Named):
    pass


class Mnist(BuiltinData):
    """70,000 handwritten digits of 28 × 28 pixels, with a separate test set."""


class Iris(BuiltinData):
    """150 flowers, 4 measurements, 3 species."""


class Wine(BuiltinData):
    """178 wines, 13 measurements, 3 cultivars."""


class BreastCancer(BuiltinData):
    """569 tumours, 30 measurements, 2 classes."""


class Digits(BuiltinData):
    """1,797 handwritten digits of 8 × 8 pixels."""


class Diabetes(BuiltinData):
    """442 patients, 10 measurements, and a number for the disease's progress a year later."""


class Generated(BuiltinData):
    rows: Annotated[int, Field(ge=10, le=1_000_000)] = option(200, "how many rows to draw")


class Moons(Generated):
    """Two interleaved half circles in the plane."""

    noise: Annotated[float, Field(ge=0)] = option(0.2, "standard deviation of the jitter")


class Circles(Generated):
    """A circle inside another, in the plane."""

    noise: Annotated[float, Field(ge=0)] = option(0.1, "standard deviation of the jitter")


class Fourier(Generated):
    """A number that is a Fourier series in one feature from 0 to 1, with equally strong terms."""

    degree: Annotated[int, Field(ge=1, le=100)] = option(3, "the highest frequency")
    noise: Annotated[float, Field(ge=0)] = option(0.0, "standard deviation of the jitter")


class AdHoc(Generated):
    """Points that the ZZ map separates by construction. Never rescaled or projected."""

    rows: Annotated[int, Field(ge=10, le=2000)] = option(200, "how many rows to draw")
    features: Literal[2, 3] = option(2, "the number of features")
    gap: Annotated[float, Field(ge=0, le=0.5)] = option(0.3, "the margin between the classes")


class FileData(Labelled):
    """Your own data: text, xlsx, Parquet, JSON, ARFF, LIBSVM, NumPy, MATLAB, IDX or images."""

    path: File = Field(description="the data file or folder")
    label: ColumnRef | None = option(None, "the column to predict: a name, or a position from 0")
    name: str | None = option(None, "the name in tables; by default the file's name")
    test: File | None = option(None, "a separate test file or folder, with the same columns")
    keep: tuple[ColumnRef, ...] | None = option(None, "use exactly these columns as features")
    drop: tuple[ColumnRef, ...] = option((), "columns to leave out")
    groups: ColumnRef | None = option(
        None, "keep rows with one value of this column on one side of a split; `none` turns it off"
    )
    categorical: tuple[ColumnRef, ...] = option((), "columns to one-hot encode even if numeric")
    missing: tuple[str, ...] | None = option(None, "the texts that mean a missing value")
    duplicates: Literal["auto", "drop", "keep"] = option(
        "auto", "what to do with identical rows; auto keeps them on one side of a split"
    )
    spellings: Annotated[Literal["auto", "merge", "keep"], Added(2, before="merge")] = option(
        "auto", "whether to merge names that differ only in case; auto merges rare typos"
    )
    pixels: bool | None = option(None, "whether all columns share one unit, as in images")
    image_size: Annotated[ImageSize | None, Added(2, before=None)] = option(
        None, "the size to read images at, or the shape of a row of pixels: 32, or 24x32x3"
    )
    header: Index | None = option(None, "the header's row, from 1, or 0 for none")
    separator: Annotated[str, Field(min_length=1, max_length=1)] | None = option(
        None, "the character between fields"
    )
    decimal: Literal[".", ","] | None = option(None, "the decimal mark")
    text_encoding: str | None = option(
        None, "the file's character set, such as shift_jis; UTF-8, UTF-16 and cp1252 are detected"
    )
    sheet: str | None = option(None, "the worksheet of an xlsx file")

    @property
    def title(self) -> str:
        return self.name or self.path.name.split(".")[0] or self.path.name

    def options(self) -> dict[str, Any]:
        return {key: value for key, value in self if key != "name"}


Data = BuiltinData | FileData
DATASETS: dict[str, type[Settings]] = {
    "mnist": Mnist,
    "iris": Iris,
    "wine": Wine,
    "breast_cancer": BreastCancer,
    "digits": Digits,
    "diabetes": Diabetes,
    "moons": Moons,
    "circles": Circles,
    "ad_hoc": AdHoc,
    "fourier": Fourier,
}

FitOn = Literal["train", "all_classes", "all_rows"]
_FIT_ON = "also fit on rows that `classes` leaves out, or that `first` does too; never on test rows"


class Pca(Settings):
    """How the columns are reduced: by principal components, selection or resizing."""

    components: Count | Literal["auto", "none"] = option(
        "auto", "how many to keep; auto is 4, with no PCA for 4 columns or fewer"
    )
    signs: Literal["fixed", "random"] = option(
        "fixed", "the components' signs: scikit-learn's, or drawn for each seed"
    )
    fit_on: FitOn = option("train", _FIT_ON)
    select: Annotated[bool, Added(2, before=False)] = option(
        False, "use the columns that say most about the training labels, in place of components"
    )
    resize: Annotated[ImageSize | None, Added(2, before=None)] = option(
        None, "resize images, by default with no PCA after it: 16 or 12x16 in grey, or 8x8x3"
    )

    @property
    def resized_features(self) -> int | None:
        if self.resize is None:
            return None
        height, width, channels = image_axes(self.resize)
        return height * width * (channels or 1)


class QubitBudget(Settings):
    max_qubits: Count | None = option(
        None, "each encoding takes as many features as fit on this many qubits"
    )


class Scaling(Settings):
    """How each feature is scaled after PCA."""

    name: Literal["auto", "minmax", "shared", "standard", "none"] = option(
        "auto",
        "shared keeps features' relative sizes; auto clips outliers, then uses minmax or shared",
    )
    outliers: Annotated[Literal["keep", "clip"], Added(2, before="keep")] = option(
        "keep", "clip moves extreme values in, so that they do not squeeze the rest together"
    )
    rescale: Annotated[Literal["when_needed", "always"], Added(2, before="always")] = option(
        "when_needed",
        "after standard or none, map features to [0, 1] always, or only if the encoding needs it",
    )
    fit_on: FitOn = option("train", _FIT_ON)

    @property
    def keeps_scale(self) -> bool:
        """Whether encodings that can take any value get the features just as they are scaled."""
        return self.name in ("standard", "none") and self.rescale == "when_needed"

    def keyed_options(self) -> dict[str, Any]:
        options = super().keyed_options()
        return {
            key: value for key, value in options.items() if key != "rescale" or self.keeps_scale
        }
