"""The verdict for programs: the contents of `answer.json`."""

from collections.abc import Sequence
from typing import Any

from qenc_cli.compare.comparison import Comparison, comparisons_of
from qenc_cli.compare.effects import Effect
from qenc_cli.compare.study import Study
from qenc_cli.compare.twice import checks
from qenc_cli.compare.typical import TypicalTrial
from qenc_cli.errors import InputError
from qenc_cli.results.snapshot import Results
from qenc_cli.statistics import Classical, Pick, Standing


def answer_of(results: Results) -> dict[str, Any]:
    """A study's answer, from its stored results. `docs/results.md` lists the members.

    With several settings of the data, the top level is the first one's, and `settings` has each.

        results = qenc_cli.load("results/penguins")
        answer = answer_of(results)
        model = results.trial(trial=(answer["recommended"] or answer["top"])["trial"])
    """
    comparisons = comparisons_of(Study(results)) if "study" in results.manifest else []
    if not comparisons:
        raise InputError(f"{results.path} must hold scores, but has none. Use `qenc run`.")
    return answer_from(comparisons)


def answer_from(comparisons: Sequence[Comparison]) -> dict[str, Any]:
    """The same, from comparisons that are at hand."""
    # A program's answer must not depend on which setting a reader chose to see.
    order = comparisons[0].study.context_names
    in_order = sorted(comparisons, key=lambda comparison: order.index(comparison.context.name))
    settings = [_setting(comparison) for comparison in in_order]
    answer = {"complete": comparisons[0].study.missing <= 0} | settings[0]
    return answer | {"settings": settings} if len(settings) > 1 else answer


def _setting(comparison: Comparison) -> dict[str, Any]:
    study = comparison.study
    verdict = comparison.verdict
    effects = comparison.effects
    best_classical = max(comparison.classical, key=lambda rival: rival.score.mean, default=None)
    name = comparison.pick.name
    return {
        "setting": comparison.context.name,
        "metric": study.metric,
        "split": comparison.context.split,
        "device": study.device_of(comparison.cell),
        "with_decoupling": study.has_dd(comparison.cell),
        "rows": verdict.contenders[0].score.rows,
        "seeds": verdict.contenders[0].score.seeds,
        "chance": verdict.guessing.chance,
        "beats_guessing": verdict.guessing.is_beaten,
        "recommended": _pick(comparison, verdict.recommended) if verdict.recommended else None,
        "top": _pick(comparison, verdict.top),
        "encodings": [_standing(comparison, leader) for leader in verdict.encodings],
        "best_classical": _classical(best_classical),
        "classical_on_all_columns": _classical(verdict.classical),
        "classical_on_same_features": _classical(comparison.on_same_features),
        "noise": [_effect(study, effect) for effect in effects.noise if effect.contender == name],
        "twice_the_noise": [
            _effect(study, check.effect)
            | {"checks": check.cell, "holds": not check.failures, "failures": check.failures}
            for check in checks(comparison)
        ],
        "decoupling": [
            _effect(study, effect) | {"futile": effects.futility(effect.cell)}
            for effect in effects.decoupling
            if effect.contender == name
        ],
        "rows_needed": verdict.rows_needed,
    }


def _trial(trial: TypicalTrial) -> dict[str, Any]:
    return {
        "encoding": trial.row.encoding,
        "model": trial.row.model,
        "features": trial.features,
        "variance_kept": trial.variance_kept,
        "qubits": trial.size("qubits"),
        "two_qubit_gates": trial.gates,
    }


def _pick(comparison: Comparison, pick: Pick) -> dict[str, Any]:
    trial = comparison.trials[pick.name]
    return _trial(trial) | {
        "score": pick.score,
        "interval": list(pick.interval),
        "uncorrected_score": pick.uncorrected_score,
        **comparison.label_errors(pick.name),
        "behind_best_at_most": pick.behind_best_at_most,
        "entangling": trial.is_entangling,
        "circuits_per_row": trial.size("circuits_per_row"),
        "shots_per_row": trial.shots_per_row,
        "qpu_seconds_per_row": trial.qpu_seconds_per_row,
        "tuned": trial.tuned,
        "trial": trial.row.trial,
        "seed": int(trial.row.seed),
        "where": trial.where,
    }


def _standing(comparison: Comparison, standing: Standing) -> dict[str, Any]:
    return _trial(comparison.trials[standing.name]) | {
        "score": standing.score.mean,
        "noisy_score": standing.noisy_score.mean if standing.noisy_score else None,
        "may_be_best": standing.may_be_best,
        "behind_best_at_most": standing.behind_best_at_most,
    }


def _classical(rival: Classical | None) -> dict[str, Any] | None:
    if rival is None:
        return None
    return {"model": rival.name, "score": rival.score.mean, "outcome": rival.outcome}


def _effect(study: Study, effect: Effect) -> dict[str, Any]:
    change = effect.change
    return {
        "scenario": effect.cell,
        "device": study.device_of(effect.cell),
        "split": effect.split,
        "rows": change.rows,
        "seeds": change.seeds,
        "change": change.mean,
        "interval": list(change.interval),
        "is_clear": change.is_clear,
    }
