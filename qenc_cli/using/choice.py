"""Which of a study's models to use: the recommended one, or one that the user picks."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from qenc_cli.compare.answer import answer_of
from qenc_cli.compare.names import names_of
from qenc_cli.compare.typical import typical_position
from qenc_cli.datasets.labels import number_text
from qenc_cli.datasets.table import listing
from qenc_cli.errors import InputError, suggest
from qenc_cli.results.predictor import Predictor
from qenc_cli.results.snapshot import Results
from qenc_cli.using.refit import refit

# A study is not kept waiting longer than this for a model that may never be used.
_PATIENCE_SECONDS = 10


@dataclass(frozen=True)
class Chosen:
    """`description` says which model it is, and on what it was fitted."""

    predictor: Predictor
    description: str


def recommended_trial(results: Results) -> str | None:
    """The key of the recommended contender's typical fit; None, if nothing beats guessing."""
    recommended = answer_of(results)["recommended"]
    return recommended and recommended["trial"]


def store_refit(results: Results, say: Callable[[str], None]) -> bool:
    """Refit the recommended model on all rows, so that it can be used without the data file.

    A refit that is slow, or cannot be made, is left to its first use, and `say` is told so.
    The result is whether any model is recommended.
    """
    if (trial := recommended_trial(results)) is None:
        return False
    try:
        if refit(results, trial, say, _PATIENCE_SECONDS) is None:
            say("The first `qenc predict` or `qenc export` will refit the model on all rows.")
    except InputError as error:
        say(f"The recommended model was not refitted. {error}")
    return True


def _where(results: Results, texts: Sequence[str]) -> dict[str, Any]:
    """COLUMN=VALUE, with each value as the scores hold it."""
    where = {}
    for text in texts:
        column, equals, wanted = (part.strip() for part in text.partition("="))
        if not equals:
            raise InputError(f"--where must be COLUMN=VALUE, such as seed=3, but is `{text}`.")
        if column not in results.scores:
            raise InputError(
                f"The scores have no column `{column}`. {suggest(column, results.scores)}"
            )
        values = results.scores[column].dropna().drop_duplicates().tolist()
        # A column with blanks holds its whole numbers as floats.
        known = {number_text(value): value for value in values}
        known |= {str(value): value for value in values if isinstance(value, str)}
        spelling = wanted if wanted in known else number_text(wanted)
        if spelling not in known:
            raise InputError(f"No trial has the {column} `{wanted}`. {suggest(wanted, known)}")
        where[column] = known[spelling]
    return where


def _telling_columns(trials: pd.DataFrame) -> list[str]:
    """Those of the columns that name a trial in which these trials differ."""
    quantum = trials[trials.encoding != "none"]
    # Baselines differ from them in columns that would pick no circuit, such as `shots`.
    distinct = (quantum if len(quantum) > 1 else trials).loc[:, :"split"].nunique(dropna=False)
    return list(distinct.index[distinct > 1])


def _require_one(trials: pd.DataFrame) -> None:
    if len(trials) < 2:
        return
    choices = (
        f"{column} ({listing(map(number_text, trials[column].dropna().unique()))})"
        for column in _telling_columns(trials)
    )
    raise InputError(
        f"--where must pick one model, but picks {len(trials):,}. Add a --where for "
        f"{' and '.join(choices)}."
    )


def _no_recommendation(results: Results) -> InputError:
    telling = _telling_columns(results.scores.drop_duplicates("trial"))
    top = answer_of(results)["top"]["where"]
    options = " ".join(
        f"--where {shlex.quote(f'{column}={value}')}"
        for column, value in top.items()
        if column in (*telling, "encoding")
    )
    return InputError(
        f"{results.path} recommends no model, since none clearly beats guessing. To use the top "
        f"scorer all the same, add: {options}"
    )


def _typical(results: Results, where: dict[str, Any]) -> str:
    """Of one contender's trials, the one whose tuned values most others share."""
    rows = results.matching(where)
    trials = rows.drop_duplicates("trial")
    if trials.empty:
        return results.only("trial", where)
    _require_one(trials[trials.seed == trials.seed.iloc[0]])
    tuned = trials.tuned.fillna("").tolist() if "tuned" in trials else [""]
    return trials.trial.iloc[typical_position(tuned)]


def choose(results: Results, texts: Sequence[str], say: Callable[[str], None]) -> Chosen:
    """The model that `texts`, each COLUMN=VALUE, pick; with none, the recommended one.

    With a `seed` or `trial` among them it is that stored trial, and else a refit on all rows.
    """
    if "study" not in results.manifest:
        raise InputError(f"{results.path} must hold the results of `qenc run` or `qenc compare`.")
    where = _where(results, texts)
    is_stored = bool(where.keys() & {"seed", "trial"})
    if is_stored:
        _require_one(results.matching(where).drop_duplicates("trial"))
    if where:
        trial = results.only("trial", where) if is_stored else _typical(results, where)
    elif (recommended := recommended_trial(results)) is not None:
        trial = recommended
    else:
        raise _no_recommendation(results)
    fit = results.record(trial) if is_stored else refit(results, trial, say)
    assert fit is not None
    row = results.matching({"trial": trial}).iloc[0]
    names = names_of(not fit.facts["classes"])
    name = f"{row.encoding} with {names.phrase(row.model)}"
    if row.encoding == "none":
        name = names.baseline(row.model)
    if isinstance(tuned := row.get("tuned"), str):
        name += f" ({tuned})"
    how = (
        f"as fitted for seed {row.seed}" if is_stored else f"refitted on {fit.facts['refitted_on']}"
    )
    return Chosen(results.predictor(fit, trial), f"{name}, {how}")
