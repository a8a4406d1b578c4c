"""Tracks: accuracy, speed, memory, and the paper's studies."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.runs import Sweep
from benchmarks.tables import Entry, markdown, page
from benchmarks.timing import in_new_process, seconds
from hmmx.experiment.api import plan
from hmmx.experiment.evaluate import load_samples
from hmmx.experiment.timing import Bench, peak_memory
from hmmx.io.video import Frames
from hmmx_trajectories.curves import Curves
from hmmx_trajectories.panning import RADIUS, PanningClip
from hmmx_trajectories.tracks import track_video

_CURVES = "leave one out; no noise"
_STROKES = "s02–s06 train, s07–s11 test; turned and scaled"
_METHODS = {"curvature_hmm": "0.990", "hmm_svm": "0.961", "bhattacharyya": "0.931", "lcss": "0.912"}

LEADERBOARD = [
    Entry("curves", "dtw", "experiment=curves", _CURVES, target=0.98),
    Entry(
        "curves",
        "curvature_hmm",
        "experiment=curves model=curvature_hmm",
        _CURVES,
        published="1.00 on its own curves (Hervieu et al.)",
    ),
    Entry(
        "unistrokes",
        "dtw",
        "experiment=unistrokes",
        _STROKES,
        target=0.97,
        baseline="0.934 (hmmlearn)",
    ),
    Entry("unistrokes", "curvature_hmm", "experiment=unistrokes model=curvature_hmm", _STROKES),
    Entry(
        "vmt",
        "dtw",
        "experiment=vmt",
        "leave one out, with five shared fits",
        target=0.97,
        baseline="0.965 (DTW)",
    ),
    Entry(
        "vmt, clustering",
        "dtw",
        "experiment=vmt task=cluster",
        "the count of 15 given",
        target=0.88,
        baseline="0.850 (DTW, average link)",
        published="0.876 (Xu et al.)",
    ),
    Entry(
        "vmt, anomalies",
        "dtw",
        "experiment=vmt task=detect",
        "all tracks, no labels",
        "roc_auc",
        target=0.90,
        baseline="0.808 (DTW)",
    ),
]


def _all_pairs() -> float:
    chosen = plan("experiment=vmt", "feature=turning_rate", "model=curvature_hmm", "task=cluster")
    samples = load_samples(chosen)
    fitted = Bench(chosen.pipeline).fit(samples)
    tracks = [fitted.features(sample) for sample in samples]
    fitted.model.distances(tracks[:2], tracks[:2], fitted.decode)  # compiles
    return seconds(lambda: fitted.model.distances(tracks, tracks, fitted.decode), 1)


def _apply(task: str, path: Path) -> tuple[float, float]:
    """Seconds and peak megabytes to read the tracks and put them to a fitted model."""
    chosen = plan("experiment=curves", "split=stratified", f"task={task}")
    pipeline, memory = chosen.pipeline, {}
    bench = Bench(pipeline)
    folds = pipeline.task.folds(load_samples(chosen), chosen.split, np.random.default_rng(0))
    list(pipeline.task.run(bench, folds[:1]))
    fitted, read = Bench(bench.fitted[0]), pipeline.data.read
    with peak_memory(memory):
        taken = seconds(lambda: pipeline.task.apply(fitted, read(path)), 1)
    return taken, memory["peak_memory_mb"]


def _write_tracks(count: int, path: Path) -> None:
    """Rows of 1,000 generated tracks, again and again under new ids."""
    tracks = [sample.streams["track"] for sample in Curves(125, points=30, noise=1).samples()]
    rows = [[f",{t},{x:.2f},{y:.2f}\n" for t, (x, y) in enumerate(track)] for track in tracks]
    with path.open("w") as file:
        file.write("id,frame,x,y\n")
        file.writelines(f"{i}{row}" for i in range(count) for row in rows[i % len(rows)])


def speed() -> str:
    rows = [("All pairs of vmt under `curvature_hmm`, 21 bins", f"{_all_pairs():.1f} s", "20 s")]
    with tempfile.TemporaryDirectory() as folder:
        for task, count in (("classify", 10_000), ("classify", 100_000), ("detect", 10_000)):
            _write_tracks(count, path := Path(folder) / "tracks.csv")
            taken, megabytes = in_new_process(_apply, task, path)
            measured = f"{taken:.1f} s, {1000 * taken / count:.2f} ms each, {megabytes:.0f} MB"
            rows.append((f"`{task}`, {count:,} tracks", measured, "linear; under 2 GB"))
    method = (
        "Wall-clock time after compilation. The large sets are tables of 30-point tracks, "
        "read and put to `dtw` fitted on `curves`, each in a process of its own."
    )
    return f"{markdown(('Work', 'Measured', 'Target'), rows)}\n\n{method}"


def studies() -> str:
    return page(
        "# Trajectory studies",
        "The public sets were seen during development.",
        "## Noise against bandwidth",
        "Accuracy over five folds. The noise is σ in pixels, on curves whose RMS radius is 30 to "
        "300 pixels. A bandwidth of `null` is chosen from the data. The paper reports that a "
        "larger one copes with more noise.",
        Sweep(
            "experiment=curves split=stratified model=curvature_hmm,dtw data.noise=0,1,3,10 "
            "feature.bandwidth=1,3,8,null"
        ).grid("feature.bandwidth"),
        "## The paper's four methods",
        "Accuracy on the turning rate alone; `curvature_hmm` and `bhattacharyya` use the paper's "
        "average link. The published figures are for six classes of Formula One tracks, which are "
        "not available. The routes of `vmt` are mostly parallel lanes, which this feature cannot "
        "tell apart. `hmm_svm` is validated on `vmt` in five folds.",
        Sweep(
            f"experiment=curves,unistrokes,vmt feature=turning_rate model={','.join(_METHODS)}"
        ).grid("experiment", published=list(_METHODS.values())),
        "## Invariances",
        "Accuracy of `dtw` from ten tracks a class.",
        Sweep(
            "experiment=unistrokes,vmt split=stratified split.n_folds=2 split.per_class=10 "
            "'feature.invariance=none,speed,position,[position,scale,rotation],auto'"
        ).grid("experiment"),
        "## Tracks from a panning camera",
        "Three discs in 100 generated frames of 320×240. The camera pans 400 pixels, shakes, and "
        "zooms in by 1.3. One disc leaves the picture for a while, and returns as a new moving "
        "object. Errors are in the first frame's pixels; the target is 2.",
        "    python -m benchmarks --studies trajectories",
        _trackers(),
    )


def _trackers() -> str:
    clip = PanningClip(frames=100, pan=400, zoom=1.3)
    video, truth = Frames(list(clip)), clip.tracks()
    boxes = np.hstack([truth[:, 0] - RADIUS, truth[:, 0] + RADIUS + 1])
    rows = []
    for name, given in (("colour, from first boxes", boxes), ("all moving objects", None)):
        tracks = track_video(video, given)
        gaps = (np.linalg.norm(truth[:, frames] - points, axis=2) for points, frames in tracks)
        errors = np.concatenate([min(gap, key=np.nanmean) for gap in gaps])
        found = f"{np.isfinite(errors).sum()} of {truth[..., 0].size}"
        rows.append(
            (name, len(tracks), found, f"{np.nanmean(errors):.2f}", f"{np.nanmax(errors):.2f}")
        )
    return markdown(("tracker", "tracks", "points", "mean error", "largest error"), rows)
