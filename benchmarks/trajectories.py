"""Tracks: accuracy, speed, memory, and the paper's studies."""

import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.measure import Entry, markdown, measure
from hmmx.experiment.api import plan
from hmmx.experiment.evaluate import load_samples
from hmmx.experiment.timing import Bench, peak_memory
from hmmx.io.video import Frames
from hmmx_trajectories.curves import Curves
from hmmx_trajectories.panning import RADIUS, PanningClip
from hmmx_trajectories.tracks import track_video

_CURVES = "leave one out; no noise"
_STROKES = "s02–s06 train, s07–s11 test; turned and scaled"
_METHODS = ("curvature_hmm", "hmm_svm", "bhattacharyya", "lcss")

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
        baseline=".934 (hmmlearn)",
    ),
    Entry("unistrokes", "curvature_hmm", "experiment=unistrokes model=curvature_hmm", _STROKES),
    Entry(
        "vmt",
        "dtw",
        "experiment=vmt",
        "leave one out, with five shared fits",
        target=0.97,
        baseline=".965 (DTW)",
    ),
    Entry(
        "vmt, clustering",
        "dtw",
        "experiment=vmt task=cluster",
        "the count of 15 given",
        target=0.88,
        baseline=".850 (DTW, average link)",
        published=".876 (Xu et al.)",
    ),
    Entry(
        "vmt, anomalies",
        "dtw",
        "experiment=vmt task=detect",
        "all tracks, no labels",
        "roc_auc",
        target=0.90,
        baseline=".808 (DTW)",
    ),
]


def _all_pairs() -> float:
    chosen = plan("experiment=vmt", "feature=turning_rate", "model=curvature_hmm", "task=cluster")
    samples = load_samples(chosen)
    fitted = Bench(chosen.pipeline).fit(samples)
    tracks = [fitted.features(sample) for sample in samples]
    fitted.model.distances(tracks[:2], tracks[:2], fitted.decode)  # compiles
    began = time.perf_counter()
    fitted.model.distances(tracks, tracks, fitted.decode)
    return time.perf_counter() - began


def _apply(task: str, path: Path) -> tuple[float, float]:
    """Seconds and peak megabytes to read the tracks and put them to a fitted model."""
    chosen = plan("experiment=curves", "split=stratified", f"task={task}")
    pipeline, memory = chosen.pipeline, {}
    bench = Bench(pipeline)
    folds = pipeline.task.folds(load_samples(chosen), chosen.split, np.random.default_rng(0))
    list(pipeline.task.run(bench, folds[:1]))
    began = time.perf_counter()
    with peak_memory(memory):
        pipeline.task.apply(Bench(bench.fitted[0]), pipeline.data.read(path))
    return time.perf_counter() - began, memory["peak_memory_mb"]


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
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                seconds, megabytes = fresh.submit(_apply, task, path).result()
            measured = f"{seconds:.1f} s, {1000 * seconds / count:.2f} ms each, {megabytes:.0f} MB"
            rows.append((f"`{task}`, {count:,} tracks", measured, "linear; under 2 GB"))
    method = (
        "Wall-clock time after compilation. The large sets are tables of 30-point tracks, "
        "read and put to `dtw` fitted on `curves`, each in a process of its own."
    )
    return f"{markdown(('Work', 'Measured', 'Target'), rows)}\n\n{method}"


def _noise_and_bandwidth() -> str:
    noises, bandwidths = (0, 1, 3, 10), (1, 3, 8, "null")
    base = ("experiment=curves", "split=stratified")
    rows = [
        (f"`{model}`", noise)
        + tuple(
            _figure(*base, f"model={model}", f"data.noise={noise}", f"feature.bandwidth={h}")
            for h in bandwidths
        )
        for model in ("curvature_hmm", "dtw")
        for noise in noises
    ]
    return f"""## Noise against bandwidth

    hmmx -m {" ".join(base)} model=curvature_hmm,dtw data.noise={_commas(noises)} \
feature.bandwidth={_commas(bandwidths)}

Accuracy over five folds. The noise is σ in pixels, on curves whose RMS radius is 30 to 300 pixels.
The paper reports that a larger bandwidth copes with more noise.

{markdown(("Model", "Noise", "h = 1", "h = 3", "h = 8", "chosen from the data"), rows)}"""


def _four_methods() -> str:
    sets = ("curves", "unistrokes", "vmt")
    published = dict(zip(_METHODS, (".990", ".961", ".931", ".912"), strict=True))
    rows = [
        (
            f"`{model}`",
            *(
                _figure(f"experiment={name}", "feature=turning_rate", f"model={model}")
                for name in sets
            ),
            published[model],
        )
        for model in _METHODS
    ]
    return f"""## The paper's four methods

    hmmx -m experiment={_commas(sets)} feature=turning_rate model={_commas(_METHODS)}

Accuracy on the turning rate alone; `curvature_hmm` and `bhattacharyya` use the paper's average
link. The published figures are for six classes of Formula One tracks, which are not available. The
routes of `vmt` are mostly parallel lanes, which this feature cannot tell apart. `hmm_svm` is
validated on `vmt` in five folds.

{markdown(("Model", *(f"`{name}`" for name in sets), "Published"), rows)}"""


def _invariances() -> str:
    choices = ("none", "speed", "position", "[position,scale,rotation]", "auto")
    sets = ("unistrokes", "vmt")
    base = ("split=stratified", "split.n_folds=2", "split.per_class=10")
    rows = [
        (f"`{c}`", *(_figure(f"experiment={s}", *base, f"feature.invariance={c}") for s in sets))
        for c in choices
    ]
    return f"""## Invariances

    hmmx -m experiment={_commas(sets)} {" ".join(base)} 'feature.invariance={_commas(choices)}'

Accuracy of `dtw` from ten tracks a class.

{markdown(("Invariance", *(f"`{name}`" for name in sets)), rows)}"""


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
    return f"""## Tracks from a panning camera

    python -m benchmarks.trajectories

Three discs in 100 generated frames of 320×240. The camera pans 400 pixels, shakes, and zooms in by
1.3. One disc leaves the picture for a while, and returns as a new moving object. Errors are in the
first frame's pixels; the target is 2.

{markdown(("Tracker", "Tracks", "Points", "Mean error", "Largest error"), rows)}"""


def _figure(*overrides: str) -> str:
    return f"{measure(*overrides)['accuracy']:.3f}"


def _commas(values: tuple[object, ...]) -> str:
    return ",".join(map(str, values))


def studies() -> str:
    parts = (_noise_and_bandwidth(), _four_methods(), _invariances(), _trackers())
    note = "The public sets were seen during development."
    return "\n\n".join(("# Trajectory studies", note, *parts)) + "\n"


if __name__ == "__main__":
    print(studies(), speed(), sep="\n")
