"""Dates and times, as days since 1970."""

import re
import warnings

import pandas as pd

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"([a-z]+,? )?(\d{{4}}([-/.]\d\d?){{2}}|\d{{4}}[-/]\d\d|(\d\d?[-/.] ?){{2}}(\d\d){{1,2}}"
    rf"|(\d\d?\w{{0,2}}\.?[- /]?)?{_MONTH}[- /]?(\d\d?\w{{0,2}},? )?(\d\d){{1,2}})([ t,].*)?"
    r"|\d\d?:\d\d:\d\d.*",
    re.IGNORECASE,
)
_SAMPLE = 50


def are_dates(text: pd.Series) -> bool:
    sample = text.head(_SAMPLE)
    if sample.empty or not all(map(_DATE.fullmatch, sample)):
        return False
    return bool(days(sample, day_first=False).notna().all())


def days(text: pd.Series, day_first: bool) -> pd.Series:
    """NaN where a cell is no date. `day_first` settles 01/02/2025, and never 2025-01-02."""
    day_first = day_first and not text.str.match(r"\d{4}").any()
    with warnings.catch_warnings(action="ignore"):
        times = pd.to_datetime(text, "coerce", day_first, utc=True, format="mixed")
    return (times - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)


def is_day_first(text: pd.Series) -> bool | None:
    """None if every cell can be read both ways."""
    fields = text.str.extract(r"^(\d\d?)[-/.] ?(\d\d?)[-/.]").dropna().astype(int)
    if fields.empty or (fields[1] > 12).any():
        return False
    return True if (fields[0] > 12).any() else None
