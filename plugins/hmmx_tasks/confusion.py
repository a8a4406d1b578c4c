"""The confusion matrix, and what is read from it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hmmx.arrays import Array
from hmmx.figures import figure, shortened
from hmmx.io.files import natural_key
from hmmx.io.table import write_table

Labels = Sequence[str] | Array


def confusion(truth: Labels, predicted: Labels) -> tuple[list[str], Array]:
    """The labels, and counts [true, predicted]."""
    labels = sorted({*truth, *predicted}, key=lambda label: (natural_key(label), label))
    index = {label: i for i, label in enumerate(labels)}
    counts = np.zeros((len(labels), len(labels)), int)
    np.add.at(counts, ([index[t] for t in truth], [index[p] for p in predicted]), 1)
    return labels, counts


def macro_f1(truth: Labels, predicted: Labels) -> float:
    counts = confusion(truth, predicted)[1]
    return float(np.mean(2 * counts.diagonal() / (counts.sum(axis=0) + counts.sum(axis=1))))


def draw_confusion(truth: Labels, predicted: Labels, folder: Path) -> None:
    """Write confusion.csv and confusion.png."""
    labels, counts = confusion(truth, predicted)
    rows = (
        {"truth \\ predicted": label, **dict(zip(labels, row, strict=True))}
        for label, row in zip(labels, counts, strict=True)
    )
    write_table(rows, folder / "confusion.csv")
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    side = float(np.clip(2.5 + 0.3 * len(labels), 4, 13))
    with figure(folder / "confusion.png", side + 0.8, side) as canvas:
        axes = canvas.subplots()
        image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        canvas.colorbar(image, label="share of the true class", shrink=0.7)
        axes.set(xlabel="predicted", ylabel="true")
        if len(labels) <= 150:
            names, size = [shortened(label, 30) for label in labels], min(9, 600 / len(labels))
            axes.set_xticks(range(len(labels)), names, rotation=90, fontsize=size)
            axes.set_yticks(range(len(labels)), names, fontsize=size)
        for i, j in np.argwhere(counts) if len(labels) <= 30 else ():
            colour = "white" if shares[i, j] > 0.5 else "black"
            axes.text(j, i, str(counts[i, j]), ha="center", va="center", color=colour, size=8)
