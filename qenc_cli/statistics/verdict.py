"""All of a study's questions, answered together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from qenc_cli.errors import InputError
from qenc_cli.statistics.planning import TOLERANCE, rows_to_show
from qenc_cli.statistics.ranking import Ranking, rank
from qenc_cli.statistics.references import Classical, Guessing, against_classical, against_guessing
from qenc_cli.statistics.results import Design, RowResults
from qenc_cli.statistics.scores import Score
from qenc_cli.statistics.selection import optimism


@dataclass(frozen=True)
class Contender:
    """An encoding with one model and setting. Costs are compared as tuples; lower is cheaper."""

    name: str
    encoding: str
    cost: tuple[float, ...]
    ideal: RowResults
    noisy: RowResults | None = None


@dataclass(frozen=True)
class Standing:
    """A contender's uncorrected scores, and its place: under noise if it ran there, else ideally.

    Each score is on all the rows that it was given.
    """

    name: str
    encoding: str
    score: Score
    noisy_score: Score | None
    may_be_best: bool
    behind_best_at_most: float


@dataclass(frozen=True)
class Pick:
    """A chosen contender. `score` and `interval` are corrected for the choice."""

    name: str
    encoding: str
    score: float
    interval: tuple[float, float]
    uncorrected_score: float
    behind_best_at_most: float


@dataclass(frozen=True)
class Verdict:
    """The answer, under the device's noise if `under_noise`.

    `recommended` is None unless `top`, the top scorer, beats guessing. `contenders` is best first.
    `encodings` has each encoding's best contender, but `may_be_best` and `behind_best_at_most`
    speak for the whole encoding. `classical` is about the recommended contender, or else the top
    one. `rows_needed` is about how many scored rows would show that the top one beats guessing or,
    if it does, part it from the next encoding. It is None if nothing is left to decide.
    """

    under_noise: bool
    top: Pick
    recommended: Pick | None
    contenders: tuple[Standing, ...]
    encodings: tuple[Standing, ...]
    guessing: Guessing
    classical: Classical | None
    rows_needed: int | None


def _standings(contenders: Sequence[Contender], ranking: Ranking) -> dict[str, Standing]:
    return {
        contenders[position].name: Standing(
            name=contenders[position].name,
            encoding=contenders[position].encoding,
            score=ranking.scores[position],
            noisy_score=None,
            may_be_best=bool(ranking.may_be_best[position]),
            behind_best_at_most=float(ranking.behind_best_at_most[position]),
        )
        for position in ranking.order
    }


def _with_noise(ideal: dict[str, Standing], noisy: dict[str, Standing]) -> dict[str, Standing]:
    """Those that ran under noise, as they stand there, and then the rest."""
    merged = {
        name: replace(standing, score=ideal[name].score, noisy_score=standing.score)
        for name, standing in noisy.items()
    }
    return merged | {name: standing for name, standing in ideal.items() if name not in noisy}


def _by_encoding(standings: Sequence[Standing]) -> tuple[Standing, ...]:
    leaders: dict[str, Standing] = {}
    for standing in standings:
        leader = leaders.get(standing.encoding, standing)
        leaders[standing.encoding] = replace(
            leader,
            may_be_best=leader.may_be_best or standing.may_be_best,
            behind_best_at_most=min(leader.behind_best_at_most, standing.behind_best_at_most),
        )
    return tuple(leaders.values())


def _cheapest(contenders: Sequence[Contender], ranking: Ranking) -> int:
    """The cheapest that is within a point of the top and not ruled out; of equals, the best."""
    top = ranking.order[0]
    is_close = (ranking.gap[:, top] <= TOLERANCE + 1e-9) & np.isfinite(ranking.error[:, top])
    eligible = is_close & ranking.may_be_best
    candidates = [position for position in ranking.order if eligible[position]]
    return min(candidates, key=lambda position: contenders[position].cost)


def _pick(contenders: Sequence[Contender], ranking: Ranking, position: int, luck: float) -> Pick:
    score = ranking.scores[position]
    # One that scored below the top was less lucky, by about as much as it scored less.
    correction = max(0.0, luck - float(ranking.gap[position, ranking.order[0]]))
    least = contenders[position].ideal.least_score
    corrected = replace(score, mean=max(least, score.mean - correction))
    return Pick(
        name=contenders[position].name,
        encoding=contenders[position].encoding,
        score=corrected.mean,
        # The correction is itself uncertain, so only the lower end moves.
        interval=(corrected.interval[0], score.interval[1]),
        uncorrected_score=score.mean,
        behind_best_at_most=float(ranking.behind_best_at_most[position]),
    )


def _rows_to_part(contenders: Sequence[Contender], ranking: Ranking) -> int | None:
    top = ranking.order[0]
    for rival in ranking.order:
        pair = (rival, top)
        # Two that are known to within a point need no parting.
        is_open = ranking.may_be_best[rival] and TOLERANCE < ranking.clear_gap[pair] < np.inf
        if is_open and contenders[rival].encoding != contenders[top].encoding:
            rows = min(ranking.scores[rival].rows, ranking.scores[top].rows)
            return rows_to_show(
                ranking.gap[pair], ranking.clear_gap[pair], ranking.error[pair], rows
            )
    return None


def _for_any_seed(results: RowResults, design: Design) -> RowResults:
    is_deterministic = design.fixed_test and not np.ptp(results.seed)
    return replace(results, any_seed=True) if is_deterministic else results


def against_baselines(
    contenders: Sequence[Contender],
    picked: str,
    baselines: Mapping[str, RowResults],
    design: Design,
) -> Classical:
    """Set the contender named `picked` against some baselines, under noise if it ran there."""
    field = [contender.noisy or contender.ideal for contender in contenders]
    position = [contender.name for contender in contenders].index(picked)
    rivals = {name: _for_any_seed(results, design) for name, results in baselines.items()}
    return against_classical(field, position, rivals, design)


def decide(
    contenders: Sequence[Contender], baselines: Mapping[str, RowResults], design: Design
) -> Verdict:
    """Rank the contenders, recommend one, and set it against guessing and the baselines.

    If any contender has noisy results, only those that do can be recommended. `baselines` are the
    classical models by name, and may be empty; on a fixed test set, one with a single seed stands
    for every seed. Exact ties go to the contender that is listed first.
    """
    names = [contender.name for contender in contenders]
    if not names or len(set(names)) < len(names):
        raise InputError(f"There must be contenders, each with a name of its own, not {names}.")

    ideal_field = [contender.ideal for contender in contenders]
    ideal_ranking = rank(ideal_field, design)
    standings = _standings(contenders, ideal_ranking)
    noisy_field = [contender.noisy for contender in contenders if contender.noisy]
    finalists = [contender for contender in contenders if contender.noisy or not noisy_field]
    field = noisy_field or ideal_field
    ranking = rank(field, design) if noisy_field else ideal_ranking
    if noisy_field:
        standings = _with_noise(standings, _standings(finalists, ranking))

    top = ranking.order[0]
    luck = optimism(field, top, design)
    # Finalists may have been chosen by their ideal scores, so the others count as rivals too.
    dropped = [contender.ideal for contender in contenders if noisy_field and not contender.noisy]
    if dropped:
        luck = max(luck, optimism(ideal_field, ideal_ranking.order[0], design))
    guessing = against_guessing(field + dropped, top, design)

    chosen = _cheapest(finalists, ranking) if guessing.is_beaten else top
    picked = finalists[chosen].name
    return Verdict(
        under_noise=bool(noisy_field),
        top=_pick(finalists, ranking, top, luck),
        recommended=_pick(finalists, ranking, chosen, luck) if guessing.is_beaten else None,
        contenders=tuple(standings.values()),
        encodings=_by_encoding(list(standings.values())),
        guessing=guessing,
        classical=against_baselines(contenders, picked, baselines, design) if baselines else None,
        rows_needed=(
            _rows_to_part(finalists, ranking) if guessing.is_beaten else guessing.rows_needed
        ),
    )
