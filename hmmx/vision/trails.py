"""Pictures of tracks."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hmmx.figures import figure, shortened
from hmmx.io.files import natural_key
from hmmx.samples import Sample

_PANELS = 24
_TRACKS = 300  # of each kind in a panel; more would be a blot
_NAMED = 8  # marked tracks in a panel, at most, that still get their ids
_TAG = {"textcoords": "offset points", "size": 7, "bbox": {"color": "w", "alpha": 0.7, "pad": 1}}
_MARK = "#d55e00"


def draw_tracks(
    path: Path,
    samples: Sequence[Sample],
    groups: Sequence[str],
    marked: Sequence[bool] | None = None,
    meaning: str = "",
) -> None:
    """A panel for each of the largest groups, with marked tracks in orange.

    Tracks that all come from one video lie over its first frame.
    """
    if not all("track" in sample.streams for sample in samples):
        return
    counts = Counter(groups)
    names = sorted((name for name, _ in counts.most_common(_PANELS)), key=natural_key)
    members: dict[tuple[str, bool], list[Sample]] = {}
    for sample, group, mark in zip(samples, groups, marked or [False] * len(samples), strict=True):
        members.setdefault((group, mark), []).append(sample)
    video = samples[0].streams.get("video")
    shared = video is not None and all(s.streams.get("video") is video for s in samples)
    scene = next(iter(video))[..., ::-1] if shared and video is not None else None
    columns = int(np.ceil(len(names) ** 0.5))
    rows = -(-len(names) // columns)
    side = max(2.6, 7 / columns)
    with figure(path, side * columns, 0.8 * side * rows + 0.4) as canvas:
        first = None
        for index, name in enumerate(names):
            axes = canvas.add_subplot(rows, columns, index + 1, sharex=first, sharey=first)
            first = first or axes
            if scene is not None:
                axes.imshow(scene, alpha=0.5).sticky_edges.x.clear()
            _lines(axes, members.get((name, False), []), "#0072b2", 0.6)
            _lines(axes, members.get((name, True), []), _MARK, 0.8, named=True)
            axes.set(title=f"{shortened(name, 30)} ({counts[name]:,})", aspect="equal")
            axes.tick_params(labelsize=7, labelleft=index % columns == 0)
        axes.use_sticky_edges = False
        axes.autoscale()
        axes.yaxis.set_inverted(True)  # as in a picture
        notes = ["a dot is a start"] + [f"orange: {meaning}"] * bool(meaning)
        notes += [f"the largest {_PANELS} of {len(counts)} groups"] * (len(counts) > _PANELS)
        canvas.suptitle("; ".join(notes), fontsize=9)


def _lines(
    axes: Any, samples: Sequence[Sample], colour: str, width: float, named: bool = False
) -> None:
    from matplotlib.collections import LineCollection

    tracks = {s.id: s.streams["track"] for s in samples[:: len(samples) // _TRACKS + 1]}
    known = {name: track[np.isfinite(track).all(axis=1)] for name, track in tracks.items()}
    lines = [line for line in known.values() if len(line)]
    for name, line in known.items() if named and len(known) <= _NAMED else ():
        if len(line):
            axes.annotate(shortened(name, 15), line[0], (3, 3), **_TAG)
    if lines:
        faint = len(lines) > 20
        axes.add_collection(
            LineCollection(lines, color=colour, lw=width * (2 - faint), alpha=0.6 if faint else 1)
        )
        axes.plot(*np.array([line[0] for line in lines]).T, ".", color=colour, markersize=4)
