"""Pictures of an HMM. Each goes on the axes that it is given, or else on a new pyplot figure."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hmmx.arrays import Array
from hmmx.errors import ConfigError
from hmmx.modeling.estimator.markov import Markov

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NAMES = 20  # more than these would overlap
_LEAST_ARROW = 0.02  # as a share of the moves that leave a state
_RADIUS = 0.3  # of a state's circle, where neighbours are about 1.4 apart
_LITERAL: dict[str, Any] = {"parse_math": False}  # a name with dollar signs is text


def states(
    signal: Array, columns: list[str] | None, path: Array, names: list[str], ax: "Axes | None"
) -> "Axes":
    from matplotlib.patches import Patch

    ax, colours = _axes(ax, 9, 3.2), _colours(len(names))
    lines = ax.plot(signal, linewidth=0.9, color="0.15" if signal.shape[1] == 1 else None)
    limits = ax.get_ylim()
    extent = (-0.5, len(path) - 0.5, *limits)
    ax.imshow(colours[path][None], aspect="auto", extent=extent, interpolation="nearest")
    ax.set(xlabel="Frame", xlim=extent[:2], ylim=limits)
    keys: list[Any] = [
        (Patch(color=tuple(colours[k])), f"State {names[k]}") for k in np.unique(path)
    ]
    keys += zip(lines, columns or (), strict=False)
    if len(keys) <= _MOST_NAMES:
        handles, labels = zip(*keys, strict=True)
        place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
        for text in ax.legend(handles, labels, ncols=1 + len(keys) // 11, **place).get_texts():
            text.set(**_LITERAL)
    return ax


def matrix(chain: Markov, names: list[str], ax: "Axes | None") -> "Axes":
    table, rows = chain.moves, names
    if chain.order == 2:
        table = chain.moves[1:][chain.allowed]
        rows = [f"{names[h]}, {names[i]}" for h, i in np.argwhere(chain.allowed)]
    ax = _axes(ax, 5.2, 4.4)
    image = ax.imshow(table, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label="Probability")
    ax.set(xlabel="To", ylabel="From")
    if len(rows) <= _MOST_NAMES:
        ax.set_xticks(range(len(names)), names, **_LITERAL)
        ax.set_yticks(range(len(rows)), rows, **_LITERAL)
        for row, column in np.argwhere(table) if len(names) <= 10 else ():
            value = table[row, column]
            colour = "white" if value > 0.6 else "black"
            ax.text(column, row, f"{value:.2f}", ha="center", va="center", color=colour, size=8)
    return ax


def diagram(chain: Markov, names: list[str], ax: "Axes | None") -> "Axes":
    from matplotlib.patches import Circle

    n = chain.n_states
    if chain.order == 2 or n > _MOST_NAMES:
        raise ConfigError(
            f"A diagram takes order 1 and {_MOST_NAMES} states. Use plot_transitions."
        )
    # Points are complex numbers, so that a turn is a product.
    if np.tril(chain.allowed, -1).any():
        outwards = -np.exp(-2j * np.pi * np.arange(n) / n)
        centres = outwards * max(0.9, 0.75 / np.sin(np.pi / n))
    else:
        outwards, centres = np.full(n, 1j), 1.4 * np.arange(n) + 0j
    width, height = np.ptp(centres.real) + 2.2, np.ptp(centres.imag) + 2.2
    ax = _axes(ax, min(1.2 * width, 14), min(1.2 * height, 14))
    for centre, name, colour in zip(centres, names, _colours(n), strict=True):
        ax.add_patch(Circle((centre.real, centre.imag), _RADIUS, fc=colour, ec="0.25", zorder=3))
        ax.text(centre.real, centre.imag, name, ha="center", va="center", zorder=4, **_LITERAL)
    leaving = 1 - chain.moves.diagonal()
    for i, j in np.argwhere(chain.moves > np.maximum(_LEAST_ARROW * leaving, 1e-9)[:, None]):
        if i == j:
            turn = np.exp(1j * np.linspace(-2.3, 2.3, 40))
            curve = centres[i] + outwards[i] * _RADIUS * (1.3 + 0.65 * turn)
        else:
            t = np.linspace(0, 1, 200)
            curve = centres[i] + (centres[j] - centres[i]) * (t + 0.5j * t * (1 - t))
            curve = curve[np.minimum(abs(curve - centres[i]), abs(curve - centres[j])) > _RADIUS]
        _arrow(ax, curve, chain.moves[i, j], len(curve) // 2 if i == j else 2 * len(curve) // 5)
    left, bottom = centres.real.min() - 1.1, centres.imag.min() - 1.1
    ax.set(xlim=(left, left + width), ylim=(bottom, bottom + height), aspect="equal")
    ax.set_axis_off()
    return ax


def history(scores: Sequence[float], ax: "Axes | None") -> "Axes":
    from matplotlib.ticker import MaxNLocator

    ax = _axes(ax, 5.5, 3.5)
    ax.plot(scores, marker=".")
    ax.set(xlabel="Iterations done", ylabel="Log-likelihood")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.ticklabel_format(axis="y", useOffset=False)
    return ax


def _arrow(ax: "Axes", curve: Array, probability: float, labelled: int) -> None:
    from matplotlib.patches import FancyArrowPatch
    from matplotlib.path import Path

    path, weight = Path(np.column_stack([curve.real, curve.imag])), 0.7 + 1.8 * probability
    ax.add_patch(
        FancyArrowPatch(path=path, arrowstyle="-|>", mutation_scale=12, lw=weight, color="0.35")
    )
    box = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": "none"}
    at, text = curve[labelled], f"{probability:.{2 if probability < 0.99 else 4}g}"
    ax.text(at.real, at.imag, text, ha="center", va="center", size=8, bbox=box)


def _axes(ax: "Axes | None", width: float, height: float) -> "Axes":
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def _colours(n: int) -> Array:
    """A pale colour for each state, as [n, 3]."""
    from matplotlib import colormaps

    shades = colormaps["tab10"](range(n)) if n <= 10 else colormaps["turbo"](np.linspace(0, 1, n))
    return 0.65 + 0.35 * shades[:, :3]
