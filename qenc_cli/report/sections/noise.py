"""Each device against the ideal simulator, and DD against none."""

from collections.abc import Iterator, Sequence

from qenc_cli.compare.comparison import Comparison
from qenc_cli.compare.effects import Effect
from qenc_cli.compare.numbers import number
from qenc_cli.compare.study import Study
from qenc_cli.report import phrases
from qenc_cli.report.document import Block, Section, Table
from qenc_cli.report.findings import Findings
from qenc_cli.report.plots import scores
from qenc_cli.report.tables import listed
from qenc_cli.report.words import counted, p_value


def section(findings: Findings) -> Section:
    return Section("Noise", [*_assumed(findings.study), *findings.each(_blocks)])


def _assumed(study: Study) -> Iterator[str]:
    """Each device's values that come from other chips' measurements."""
    for calibration in study.facts["calibrations"].values():
        for title, assumed in calibration.get("assumed", {}).items():
            values = []
            if "zz_khz" in assumed:
                unreported, edges = assumed["zz_edges"]
                values.append(
                    f"a static ZZ of {number(assumed['zz_khz'])} kHz on each coupling that "
                    f"reports none ({unreported} of {edges})"
                )
            if "detuning_khz" in assumed:
                values.append(
                    "each qubit's detuning, which each seed draws from a Lorentzian with a half "
                    f"width of {number(assumed['detuning_khz'])} kHz, as fitted on Fez"
                )
            listing = "; and ".join(values)
            yield f"Assumed for simulated {title}, because its calibration does not say: {listing}."


def _blocks(comparison: Comparison, suffix: str) -> Iterator[Block]:
    effects = comparison.effects
    yield from scores.scenarios(comparison, suffix)
    yield _table(comparison, f"noise{suffix}", "From ideal to each scenario", effects.noise)
    yield _table(comparison, f"twice{suffix}", "From ideal to twice the noise", effects.twice)
    yield _table(comparison, f"decoupling{suffix}", "From no DD to DD", effects.decoupling)
    if "copies_placed" in comparison.context.rows:
        yield _copies(comparison, f"copies{suffix}")


def _copies(comparison: Comparison, name: str) -> Table:
    scores = comparison.context.rows.dropna(subset="copy_spread")
    values = {
        "copies_placed": "Copies",
        "copy_spread": "Spread",
        "copy_spread_by_chance": "By chance",
    }
    names = {"cell": "Scenario", "contender": "Contender", "split": "Split"}
    means = scores.groupby(list(names), sort=False)[list(values)].mean().reset_index()
    caption = (
        "Copies side by side: the standard deviation between the copies' measured values, each "
        "averaged over the rows, and the spread that shot noise alone would give. Both are means "
        "over the seeds."
    )
    return listed(name, phrases.about(comparison, caption), means, names, values)


def _deviations(comparison: Comparison, effect: Effect) -> str:
    sides = [
        comparison.context.scores(effect.contender, cell, effect.split)
        for cell in (effect.reference, effect.cell)
    ]
    seeds = sorted(set(sides[0].seed) & set(sides[1].seed))
    sides = [side[side.seed.isin(seeds)] for side in sides]
    # Only means are stored, so none can be taken on a sample of the rows.
    is_alike = sides[0].samples.sum() == sides[1].samples.sum()
    shown = sides if is_alike else sides[1:]
    return " → ".join(number(side.deviation.mean(), ".3f") for side in shown)


def _table(comparison: Comparison, name: str, what: str, effects: Sequence[Effect]) -> Table:
    scale = comparison.study.scale
    rows = [
        [
            effect.cell,
            effect.contender,
            f"{scale.text(effect.change.second)} → {scale.text(effect.change.first)}",
            scale.change(effect.change.mean),
            " to ".join(map(scale.change, effect.change.interval)),
            p_value(effect.change.p),
            _deviations(comparison, effect),
            f"{phrases.rows_of(effect.split, effect.change.rows)}, "
            + counted(effect.change.seeds, "seed"),
        ]
        for effect in effects
    ]
    caption = (
        f"{what}: {phrases.metric_phrase(comparison.study)}, and its change, on the seeds and "
        "rows that both have. Deviation is the mean distance of the measured values from the "
        "exact, ideal ones. In a swap test, P(0) deviates half as much as the fidelity."
    )
    header = [
        "Scenario",
        "Contender",
        "Scores",
        "Change",
        "Interval",
        "p (Holm)",
        "Deviation",
        "On",
    ]
    return Table(name, phrases.about(comparison, caption), header, rows, 2)
