"""What a learned encoding's circuit adds: paired differences from each of its controls."""

from dataclasses import dataclass
from typing import Any

from qenc_cli.compare.context import Context
from qenc_cli.config.models import CLASSICAL_HEAD, WITHOUT_ENTANGLEMENT, classical_head_label
from qenc_cli.statistics import Difference, differences


@dataclass(frozen=True)
class Gain:
    """A contender's score minus its control's."""

    contender: str
    is_classical: bool
    change: Difference


def _classical_head(context: Context, row: Any) -> str | None:
    """The baseline with this contender's linear map, if it has one."""
    fit = context.study.results.record(row.trial)
    if fit.facts["recipe"]["encoding"].get("trainable") != "linear":
        return None
    features = fit.facts["features"]
    angles = fit.arrays["encoding_history"].shape[1] // (1 + features)
    return classical_head_label(features, angles)


def gains(context: Context) -> list[Gain]:
    """In the study's leading cell. They are one family of tests, with Holm's correction."""
    place = (context.study.headline, context.split)
    heads = [name for name in context.baseline_scores if name.startswith(CLASSICAL_HEAD)]
    names = []
    sides = []
    for row in context.rows.drop_duplicates("contender").itertuples():
        name = row.contender
        if row.model.endswith(WITHOUT_ENTANGLEMENT):
            whole = name.replace(WITHOUT_ENTANGLEMENT, "")
            if context.has(whole, *place) and context.has(name, *place):
                names.append((whole, False))
                sides.append((context.results(whole, *place), context.results(name, *place)))
        elif (
            heads and context.has(name, *place) and (head := _classical_head(context, row)) in heads
        ):
            names.append((name, True))
            sides.append((context.results(name, *place), context.baseline(str(head))))
    changes = differences(sides, context.design)
    return [Gain(*key, change) for key, change in zip(names, changes, strict=True) if change]
