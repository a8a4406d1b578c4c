"""The picture of segments along time."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hmmx import Outcome
from hmmx.figures import figure, shortened
from hmmx.io.files import natural_key
from hmmx.samples import BACKGROUND

_RECORDINGS = 20  # drawn at most, evenly chosen
_COLOURS = 20  # with more labels than colours, segments carry their names


def draw_timeline(outcomes: Sequence[Outcome], path: Path) -> None:
    """For each recording, the predicted segments under the true ones."""
    from matplotlib import colormaps
    from matplotlib.patches import Patch

    outcomes = sorted(outcomes, key=lambda outcome: natural_key(outcome.sample.id))
    count = min(len(outcomes), _RECORDINGS)
    shown = [outcomes[i * len(outcomes) // count] for i in range(count)]
    rows = [
        (sample, kind, [s for s in segments if s.label != BACKGROUND], 2.6 * i + below)
        for i, (sample, prediction, _) in enumerate(shown)
        for kind, segments, below in (
            ("true", sample.segments(), 0),
            ("predicted", prediction.segments, 1),
        )
        if segments is not None
    ]
    labels = sorted({s.label for _, _, segments, _ in rows for s in segments}, key=natural_key)
    # The map pairs each colour with a pale one; the strong ones go first.
    palette = [colormaps["tab20"](i) for i in (*range(0, _COLOURS, 2), *range(1, _COLOURS, 2))]
    colours = {label: palette[i % _COLOURS] for i, label in enumerate(labels)}
    longest, named = max(sample.n_frames for sample, _, _ in shown), len(labels) > _COLOURS
    with figure(path, 11, 1.6 + 0.45 * count) as canvas:
        axes = canvas.subplots()
        for sample, _, segments, y in rows:
            axes.broken_barh([(0, sample.n_frames)], (y - 0.45, 0.9), color="0.94")
            axes.broken_barh(
                [(start, end - start) for start, end, _ in segments],
                (y - 0.45, 0.9),
                facecolors=[colours[segment.label] for segment in segments],
                edgecolor="white",
                linewidth=0.5 if len(segments) < 200 else 0,
            )
            for start, end, label in segments if named else ():
                if letters := 150 * (end - start) // longest:
                    centred: dict[str, Any] = {"ha": "center", "va": "center_baseline", "size": 6}
                    axes.text((start + end) / 2, y, label[:letters], **centred)
        names = [f"{shortened(sample.id)}, {kind}" for sample, kind, _, _ in rows]
        axes.set_yticks([y for *_, y in rows], names, fontsize=8)
        axes.set(xlabel="frame", xlim=(0, longest), ylim=(rows[-1][3] + 0.8, rows[0][3] - 0.8))
        axes.tick_params(left=False)
        axes.spines["left"].set_visible(False)
        if count < len(outcomes):
            axes.set_title(f"{count} of {len(outcomes)} recordings", loc="left", size=9)
        if labels and not named:
            patches = [Patch(color=colour) for colour in colours.values()]
            short = [shortened(label) for label in labels]
            columns = min(len(labels), 140 // (max(map(len, short)) + 8))
            canvas.legend(patches, short, loc="outside upper center", ncols=columns)
