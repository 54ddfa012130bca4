"""The pictures of `qenc analyze`, from each encoding's stored arrays."""

from typing import Any

import numpy as np

from qenc_cli.arrays import Arrays
from qenc_cli.report.plots.style import GREY, Palette, legend, panels, wrapped

_MOST_SPHERES = 4
_MOST_TICKS = 12


def _columns(count: int) -> int:
    return 4 if count > 6 or count == 4 else 3


def kernels(shown: dict[str, Arrays], classes: list[str]) -> Any:
    figure, axes = panels(
        len(shown), _columns(len(shown)), 6.0 / max(3, _columns(len(shown))) + 0.2
    )
    for panel, (name, arrays) in zip(axes, shown.items(), strict=True):
        image = panel.imshow(
            arrays["kernel"], cmap="cividis", vmin=0, vmax=1, interpolation="nearest"
        )
        ends = np.cumsum(np.bincount(arrays["labels"]))
        middles = (ends - np.diff(ends, prepend=0) / 2)[
            : _MOST_TICKS * (len(classes) <= _MOST_TICKS)
        ]
        names = [name[:10] for name in classes[: len(middles)]]
        if len(set(names)) < len(names):
            names = [wrapped(name, 14) for name in classes[: len(middles)]]
        panel.set_yticks(middles, names, fontsize=7)
        panel.set_xticks(middles, names, fontsize=7, rotation=90 * (max(map(len, classes)) > 2))
        panel.set_title(wrapped(name, 24))
        panel.tick_params(length=0)
    figure.colorbar(image, ax=axes, label="Fidelity", shrink=min(0.8, 2 / figure.get_figheight()))
    return figure


def histograms(shown: dict[str, Arrays], colours: dict[str, str]) -> Any:
    figure, axes = panels(len(shown), _columns(len(shown)), 1.8, sharex=True)
    for panel, (name, arrays) in zip(axes, shown.items(), strict=True):
        edges = np.linspace(0, 1, len(arrays["histogram"]) + 1)
        panel.stairs(arrays["histogram"], edges, fill=True, color=colours[name], alpha=0.8)
        panel.stairs(arrays["haar"], edges, baseline=None, color="black", linewidth=1)
        panel.set_title(wrapped(name, 24))
    figure.supxlabel("Fidelity of two random inputs", fontsize=9)
    figure.supylabel("Share of pairs", fontsize=9)
    legend(figure, {"Haar-random states": {"color": "black", "linewidth": 1}})
    return figure


def _seen(points: Any) -> Any:
    """From a little above and to the side, so that no axis hides another."""
    turn = np.radians(25)
    tilt = np.radians(18)
    across = np.array([-np.sin(turn), np.cos(turn), 0])
    up = np.array([-np.sin(tilt) * np.cos(turn), -np.sin(tilt) * np.sin(turn), np.cos(tilt)])
    return points @ across, points @ up


def spheres(shown: dict[str, Arrays], classes: list[str]) -> Any:
    qubits = min(_MOST_SPHERES, max(arrays["bloch"].shape[1] for arrays in shown.values()))
    figure, axes = panels(len(shown) * qubits, qubits, 1.7)
    figure.set_figwidth(max(3.6, 0.5 + 1.7 * qubits))
    palette = Palette(classes)
    circle = np.linspace(0, 2 * np.pi, 80)
    for position, panel in enumerate(axes):
        (name, arrays) = list(shown.items())[position // qubits]
        qubit = position % qubits
        panel.set(xlim=(-1.25, 1.25), ylim=(-1.25, 1.25), aspect=1, xticks=[], yticks=[])
        panel.spines[:].set_visible(False)
        panel.set(
            ylabel=wrapped(name, 20) * (qubit == 0),
            title=(f"Qubit {qubit}" if position < qubits else ""),
        )
        if qubit >= arrays["bloch"].shape[1]:
            continue
        panel.plot(np.cos(circle), np.sin(circle), color=GREY, linewidth=0.6)
        panel.plot(
            *_seen(np.column_stack([np.cos(circle), np.sin(circle), 0 * circle])),
            ":",
            color=GREY,
            linewidth=0.6,
        )
        for direction, letter in zip(np.eye(3), "xyz", strict=True):
            panel.plot(*_seen(np.outer([-1, 1], direction)), color="#BBBBBB", linewidth=0.5)
            panel.text(
                *_seen(1.2 * direction), letter, color=GREY, ha="center", va="center", fontsize=7
            )
        for code, label in enumerate(classes):
            points = _seen(arrays["bloch"][arrays["labels"] == code, qubit])
            panel.plot(
                *points,
                linestyle="",
                markersize=2.5,
                alpha=0.6,
                markeredgewidth=0,
                **palette(label),
            )
    legend(figure, {f"class {name}": palette(name) | {"linestyle": ""} for name in classes[:20]})
    return figure
