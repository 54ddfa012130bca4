"""Figures of the scores: the ranking, the scenarios, the encoding × model grid and the cost."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from qenc_cli.compare.study import Study
from qenc_cli.report.comparisons import Comparison
from qenc_cli.report.document import Figure
from qenc_cli.report.plots.style import GREY, MARKERS, Palette, legend, panels, single, wrapped

_MOST_CELLS = 12
_MOST_VARIANTS = 8


def metric_label(study: Study, split: str | None = None) -> str:
    return (
        f"{'Test' if (split or study.splits[0]) == 'test' else 'Training'} {study.metric_name} (%)"
    )


def _figure(comparison: Comparison, name: str, caption: str, draw: Callable[[], Any]) -> Figure:
    return Figure(name, comparison.about(caption), draw)


def ranking(comparison: Comparison, suffix: str) -> Figure:
    def draw() -> Any:
        figure, axes = single(0.8 + 0.2 * len(comparison.ranking))
        palette = Palette(comparison.study.encodings)
        for at, (name, value) in enumerate(comparison.ranking.items()):
            style = palette(comparison.encoding_of(name))
            axes.plot(100 * np.clip(value.interval, 0, 1), [at, at], color=style["color"])
            axes.plot(100 * value.mean, at, markersize=5, **style)
        names = [
            name if len(name) <= 50 else f"{name[:24]}…{name[-24:]}" for name in comparison.ranking
        ]
        axes.set_yticks(range(len(names)), names)
        axes.set(
            ylim=(len(names) - 0.4, -0.6),
            xlabel=f"{metric_label(comparison.study)}, {comparison.study.headline}",
        )
        axes.grid()
        return figure

    caption = "Means with 95% intervals; further right is better, and classical baselines are grey."
    return _figure(comparison, f"ranking{suffix}", caption, draw)


def scenarios(comparison: Comparison, suffix: str) -> Iterator[Figure]:
    study = comparison.study
    if not 1 < len(study.cells) <= _MOST_CELLS:
        return
    rows = comparison.rows[comparison.rows.contender.isin(comparison.leaders)]
    shown = list(rows.contender.unique())

    def draw() -> Any:
        height = 0.5 + len(study.cells) * (0.2 + 0.1 * len(shown))
        figure, both = panels(len(study.splits), 2, height, sharex=True, sharey=True)
        palette = Palette(study.encodings)
        styles = {}
        for axes, split in zip(both, study.splits, strict=True):
            for (name, cell), own in rows[rows.split == split].groupby(
                ["contender", "cell"], sort=False
            ):
                style = styles[name] = palette(comparison.encoding_of(name)) | {"linestyle": ""}
                at = list(study.cells).index(cell) + 0.8 * (
                    (shown.index(name) + 0.5) / len(shown) - 0.5
                )
                values = 100 * own[study.metric]
                axes.plot(values, [at] * len(values), "|", color=style["color"], alpha=0.45)
                axes.plot(
                    values.median(),
                    at,
                    markersize=6,
                    markeredgecolor="white",
                    markeredgewidth=0.5,
                    **style,
                )
            for at, cell in enumerate(study.cells):
                axes.axhline(at + 0.5, color="#E4E4E4", linewidth=0.8)
                if not ((rows.split == split) & (rows.cell == cell)).any():
                    axes.text(
                        0.5,
                        at,
                        "not run",
                        color=GREY,
                        ha="center",
                        va="center",
                        transform=axes.get_yaxis_transform(),
                    )
            axes.set_yticks(range(len(study.cells)), [wrapped(cell, 26) for cell in study.cells])
            axes.set(ylim=(len(study.cells) - 0.5, -0.5), xlabel=metric_label(study, split))
            axes.grid(axis="x")
        legend(figure, styles)
        return figure

    yield _figure(
        comparison,
        f"scenarios{suffix}",
        "Each tick is one seed and each marker their median; a marker that stays in place "
        "withstands that scenario.",
        draw,
    )


def grid(comparison: Comparison, suffix: str) -> Iterator[Figure]:
    study = comparison.study
    means = (
        study.leading(comparison.rows).pivot_table(study.metric, "entry", "variant", sort=False)
        * 100
    )
    if not 1 < means.shape[1] <= _MOST_VARIANTS or len(means) > 40:
        return
    means = means.loc[means.max(axis=1).sort_values(ascending=False, kind="stable").index]

    def draw() -> Any:
        figure, axes = single(1.0 + 0.28 * len(means))
        figure.set_figwidth(min(9, 2.8 + 1.0 * means.shape[1]))
        image = axes.imshow(means, cmap="cividis", aspect="auto")
        for (row, column), value in np.ndenumerate(means.to_numpy()):
            colour = "black" if image.norm(value) > 0.55 else "white"
            axes.text(
                column,
                row,
                (f"{value:.1f}" if value == value else ""),
                ha="center",
                va="center",
                color=colour,
            )
        axes.set_xticks(range(means.shape[1]), [wrapped(name, 14) for name in means.columns])
        axes.set_yticks(range(len(means)), [wrapped(name) for name in means.index])
        axes.set_xlabel(metric_label(study))
        axes.tick_params(length=0, labeltop=True, labelbottom=False)
        axes.spines[:].set_visible(False)
        figure.colorbar(image, label="%")
        return figure

    yield _figure(
        comparison,
        f"grid{suffix}",
        f"Mean {study.metric_name} of each encoding under each model ({study.headline}); a "
        "ranking that holds for all models looks the same in every column.",
        draw,
    )


def cost(comparison: Comparison, suffix: str) -> Iterator[Figure]:
    study = comparison.study
    costs = study.resources[study.resources.context == comparison.name].groupby("contender").first()
    names = [name for name in comparison.quantum if name in costs.index]
    if len(names) < 2:
        return
    is_transpiled = costs.transpiled_two_qubit_gates.notna().all()
    gates = costs["transpiled_two_qubit_gates" if is_transpiled else "two_qubit_gates"]
    variants = list(costs.variant[names].unique())

    def draw() -> Any:
        figure, axes = single(3.2)
        palette = Palette(study.encodings)
        entries = {}
        for name in sorted(
            names, key=lambda one: study.encodings.index(comparison.encoding_of(one))
        ):
            style = palette(comparison.encoding_of(name)) | {"linestyle": "", "markersize": 6}
            entries[comparison.encoding_of(name)] = style | (
                {"marker": "o"} if len(variants) > 1 else {}
            )
            if len(variants) > 1:
                style["marker"] = MARKERS[
                    1 + variants.index(costs.variant[name]) % (len(MARKERS) - 1)
                ]
            axes.plot(gates[name], 100 * comparison.ranking[name].mean, alpha=0.85, **style)
        for at, variant in enumerate(variants[:_MOST_VARIANTS] if len(variants) > 1 else ()):
            entries[variant] = {
                "marker": MARKERS[1 + at],
                "color": GREY,
                "linestyle": "",
                "markerfacecolor": "none",
            }
        device = f", transpiled for {costs.device.iloc[0]}" if is_transpiled else ""
        axes.set(
            xlabel=f"Two-qubit gates in the measured circuit{device}", ylabel=metric_label(study)
        )
        axes.update_datalim([(0, 100 * comparison.ranking[names[0]].mean)])
        axes.locator_params("x", integer=True, min_n_ticks=1)
        axes.grid()
        legend(figure, entries)
        return figure

    yield _figure(
        comparison,
        f"cost{suffix}",
        f"Mean {study.metric_name} ({study.headline}) against cost; up and to the left is better.",
        draw,
    )
