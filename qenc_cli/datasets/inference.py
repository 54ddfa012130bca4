"""What each column holds, judged from its cells. Every judgement that was not plain is noted."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from qenc_cli.config.data import FileData
from qenc_cli.datasets import dates, labels, numbers
from qenc_cli.datasets.schema import (
    DASHES,
    FEW_VALUES,
    MISSING,
    Column,
    as_text,
    is_missing,
    stored_as_numbers,
)
from qenc_cli.datasets.table import listing
from qenc_cli.errors import InputError

# A mark that fills more of a column than this may well mean something, and so is not filled in.
_RARE = 0.05
_AMOUNT = r"\W{0,2}\d[\d,.]* ?\D{0,6}"


@dataclass
class Inference:
    """`decimal` is the mark that the file's first rows show, if they show one."""

    settings: FileData
    source: str
    decimal: str | None
    notes: list[str] = field(default_factory=list)

    @property
    def missing(self) -> Sequence[str]:
        return MISSING if self.settings.missing is None else self.settings.missing

    def columns(self, cells: pd.Series, name: str, is_category: bool) -> list[Column]:
        """One column, and after it perhaps one that says where it has dashes."""
        is_category |= isinstance(cells.dtype, pd.CategoricalDtype)
        if pd.api.types.is_numeric_dtype(cells) and not is_category:
            return [Column(name)]
        text = as_text(cells)
        present = text[~is_missing(text, [*self.missing, *DASHES])]
        if not is_category and dates.are_dates(present):
            return [Column(name, "date", day_first=bool(dates.is_day_first(present)))]
        if not is_category and len(present) and (column := self._number(cells, present, name)):
            dash = replace(column, kind="dash")
            share = dash.read(cells, (), self.source).mean()
            if self.settings.missing is None and share > _RARE:
                self.notes.append(
                    f"A dash fills {share:.0%} of `{name}`, and may mean zero or unknown, so a "
                    "column of its own records it. `missing: []` makes it zero, and "
                    '`missing: ["-"]` unknown.'
                )
                return [column, dash]
            return [column]
        return [self._category(text, name)]

    def _number(self, cells: pd.Series, present: pd.Series, name: str) -> Column | None:
        stored = stored_as_numbers(cells)[present.index]
        unit = numbers.shared_unit(present)
        text = numbers.without_unit(present, unit)
        typed = text[~stored]
        decimal = self.settings.decimal or numbers.decimal_mark(typed.unique()) or self.decimal
        written = numbers.as_python(text, decimal or ".")
        valid = stored | written.str.fullmatch(numbers.NUMBER) | text.isin(DASHES)
        if not _is_meant_as_numbers(written, valid):
            return None
        if decimal is None and (doubtful := numbers.ambiguous(typed)).any():
            raise InputError(
                f"{self.source}, row {doubtful.idxmax()}: the mark in `{typed[doubtful].iloc[0]}` "
                f'of `{name}` may be for decimals or thousands. Set `decimal: ","` or '
                '`decimal: "."`.'
            )
        return Column(name, decimal=decimal or ".", unit=unit)

    def _category(self, text: pd.Series, name: str) -> Column:
        absent = is_missing(text, self.missing)
        categories = labels.in_order(self.distinct_names(text[~absent], name))
        shares = text[absent].value_counts() / len(text)
        marks = sorted(shares.index[shares > _RARE]) if self.settings.missing is None else []
        if marks and len(categories) + len(marks) > 1:
            shown = listing(f"`{mark}`" if mark else "an empty cell" for mark in marks)
            self.notes.append(
                f"In `{name}`, {shown} is common, so it is a category. `missing` lists the marks "
                "to fill in instead."
            )
        return Column(name, "category", [*categories, *marks])

    def distinct_names(self, text: pd.Series, name: str) -> list[str]:
        counts = text.value_counts().to_dict()
        names: list[str] = []
        merged: list[str] = []
        apart: list[str] = []
        for spellings in labels.spelling_groups(counts):
            choice = self.settings.spellings
            if len(spellings) == 1 or choice == "merge":
                is_one = True
            else:
                is_one = choice == "auto" and labels.are_slips(spellings, counts)
            names += [labels.number_text(spellings[0])] if is_one else spellings
            if len(spellings) > 1:
                (merged if is_one else apart).append(" and ".join(f"`{s}`" for s in spellings))
        if merged:
            self.notes.append(
                f"In `{name}`, merged spellings: {listing(merged, 4)}. `spellings: keep` keeps "
                "them apart."
            )
        if apart:
            self.notes.append(
                f"In `{name}`, kept apart: {listing(apart, 4)}. `spellings: merge` merges them."
            )
        return names


def _is_meant_as_numbers(text: pd.Series, valid: pd.Series) -> bool:
    """If so, any other cell is an error. Few values, and codes, lose nothing as categories."""
    if valid.all():
        return True
    strays = pd.Series(text[~valid].unique())
    amounts = strays[strays.str.fullmatch(_AMOUNT)]
    codes = strays.str.contains(r"\d").sum() - len(amounts)
    distinct = text[valid].nunique() + len(amounts)
    if codes >= 3 and codes > len(amounts):
        return False
    if distinct <= FEW_VALUES:
        # One word among many ratings is more likely a slip than a category.
        return bool(amounts.empty and (~valid).mean() <= _RARE)
    return bool(2 * valid.sum() > len(text) or 2 * distinct > text.nunique())
