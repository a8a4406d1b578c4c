"""Video segmentation: DAVIS, the speed and memory targets, and what each step buys."""

import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import islice, pairwise, product
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from benchmarks.measure import Entry, markdown, measure
from hmmx import GaussianMixture
from hmmx.experiment.api import plan
from hmmx.experiment.evaluate import load_samples, threads
from hmmx.inference.threads import thread_count
from hmmx.vision.flow import grey
from hmmx_decoders.exact import Viterbi
from hmmx_segmentation.appearance import Appearance, observations
from hmmx_segmentation.lattice import Lattice
from hmmx_segmentation.luv_dct import BlockVideo
from hmmx_segmentation.shapes import Scene
from hmmx_segmentation.volume import Slice, Volume

_PROTOCOL = "ten clips of 2016's training set; first mask given; first and last frame not scored"
_SCRIPT, _PUBLISHED = "0.601 (flow and colour)", "SEA 0.543, BVS 0.615, OFL 0.711"

LEADERBOARD = [
    Entry("DAVIS", "dt_hmm", "experiment=davis", _PROTOCOL, "jaccard", 0.67, _SCRIPT, _PUBLISHED),
    Entry(
        "DAVIS",
        "dt_paper",
        "experiment=davis_paper",
        _PROTOCOL,
        "jaccard",
        None,
        _SCRIPT,
        _PUBLISHED,
    ),
]

_STEPS = {
    "dt_paper": "the paper's recipe",
    "dt_fixed": "no Viterbi training on the unmarked frames",
    "dt_contrast": "trees and transitions by colour contrast; 3 trees for 50",
    "dt_flow": "temporal parents follow the flow",
    "dt_track": "a frame at a time, near the objects",
    "dt_motion": "motion and remembered scenery",
    "dt_adapt": "emissions adapt",
    "dt_hmm": "outlines to the pixel",
}


def speed() -> str:
    fps, farneback = measure("experiment=davis")["fps"], _farneback_fps()
    short, long = _peak_memory(200), _peak_memory(2000)
    full = _in_new_process("experiment=davis", "data.clips=[dog-agility]")
    rows = [
        ("Frames to masks, 854×480", f"{fps:.1f} fps", "20 fps or more"),
        (
            f"Against Farneback alone ({farneback:.1f} fps)",
            f"{fps / farneback:.2f}×",
            "1.5× or more",
        ),
        ("The paper's volume, 50 trees", f"{_paper_volume_seconds():.2f} s", "under 0.5 s"),
        ("Peak memory, 854×480", f"{full:.0f} MB", "under 1,500 MB"),
        (f"2,000 frames against 200 ({short:.0f} MB)", f"{long / short:.2f}×", "1.2× or less"),
    ]
    return markdown(("Measure", "Measured", "Target"), rows) + (
        "\n\nThe rate is `experiment=davis`, with JPEG decoding and all training. Farneback "
        "runs on grey frames in memory, six of each clip, with the same threads. The volume is "
        "44×30×24 blocks with 9 states; its time covers scoring the emissions, drawing the trees, "
        "Viterbi and the vote. Memory is the resident peak of a new process; the long clips are "
        "generated at 256×144."
    )


def studies() -> str:
    ladder = "experiment=davis feature.block=8 decoder=viterbi"
    steps = [(f"`{m}`", what, *_scores(f"{ladder} model={m}")) for m, what in _STEPS.items()]
    clips = _run("experiment=davis feature.block=4 decoder=posterior model=dt_hmm")[1]
    paper = _run(f"{ladder} model=dt_paper")[1]
    table = pd.DataFrame({"dt_paper": paper, "dt_hmm": clips})
    if (
        published := plan("experiment=davis").pipeline.data.path / "published-jaccard.csv"
    ).exists():
        table = table.join(pd.read_csv(published, index_col="clip"))
    table.loc["mean"] = table.mean()
    shapes = "experiment=davis_paper data=moving_shapes data.frames=24"
    parts = [
        "# Video segmentation\n\nThe ten DAVIS clips were seen during development, and the "
        "default's constants were set on them. [The method](../methods/segmentation.md).",
        "## What each step buys\n\nEach row adds to the one above it.",
        f"    hmmx -m {ladder} model={','.join(_STEPS)}",
        markdown(("Model", "Step", "Jaccard", "Boundary F"), steps),
        "## Block size and decoder\n\nThe last row is the default.",
        _sweep(
            "experiment=davis",
            {"feature.block": (8, 4), "decoder": ("viterbi", "posterior"), "model": ("dt_hmm",)},
        ),
        "## Jaccard by clip\n\nSEA, BVS and OFL are the published figures.",
        "    hmmx -m experiment=davis_paper,davis",
        markdown(
            ("Clip", *table), [(c, *(f"{j:.3f}" for j in row)) for c, row in table.iterrows()]
        ),
        "## The paper's trees and training\n\nOn a generated clip of the paper's size.",
        _sweep(shapes, {"model.trees": (1, 50), "model.dual": ("false", "true")}),
        _sweep(
            shapes,
            {"model.training": ("viterbi", "baum_welch"), "decoder": ("viterbi", "posterior")},
        ),
    ]
    return "\n\n".join(parts)


@cache
def _run(overrides: str) -> tuple[dict[str, float], pd.Series]:
    """The metrics, and each clip's Jaccard."""
    with tempfile.TemporaryDirectory() as folder:
        metrics = measure(*overrides.split(), artifacts=Path(folder))
        return metrics, pd.read_csv(f"{folder}/predictions.csv").groupby("id")["jaccard"].mean()


def _scores(overrides: str) -> list[str]:
    return [f"{_run(overrides)[0][name]:.3f}" for name in ("jaccard", "boundary_f")]


def _sweep(base: str, axes: dict[str, tuple[object, ...]]) -> str:
    rows = []
    for values in product(*axes.values()):
        chosen = " ".join(f"{key}={value}" for key, value in zip(axes, values, strict=True))
        rows.append((*values, *_scores(f"{base} {chosen}")))
    swept = " ".join(f"{key}={','.join(map(str, values))}" for key, values in axes.items())
    return f"    hmmx -m {base} {swept}\n\n" + markdown((*axes, "Jaccard", "Boundary F"), rows)


def _farneback_fps() -> float:
    clips = [
        islice(sample.streams["video"], 6) for sample in load_samples(plan("experiment=davis"))
    ]
    pairs = [pair for clip in clips for pair in pairwise(map(grey, clip))]
    with threads(thread_count()):
        began = time.perf_counter()
        for pair in pairs:
            cv2.calcOpticalFlowFarneback(*pair, None, 0.5, 3, 15, 3, 5, 1.2, 0)
        return len(pairs) / (time.perf_counter() - began)


def _paper_volume_seconds() -> float:
    rng, scene = np.random.default_rng(0), Scene(24, 3, 352, 240)
    frames = [observations(blocks.values) for blocks in BlockVideo(scene, 8, rescale=False)]
    marked = [frames[0][scene.mask(0)[4::8, 4::8].ravel() == number] for number in range(4)]
    appearance = Appearance(marked, [3, 2, 2, 2], GaussianMixture(5, floor=4), rng)
    volume = Volume(plan("experiment=davis_paper").pipeline.model, appearance, rng)
    grid = np.arange(30 * 44).reshape(30, 44)
    lattice = Lattice.of_frame(np.zeros((1, 30, 44)), grid, np.zeros(grid.shape))
    seconds = []
    for _ in range(4):  # the first loads the kernels
        began = time.perf_counter()
        slices = [Slice(lattice, x, np.zeros((4, len(x))), volume.emit(x)) for x in frames]
        volume.count_neighbours(slices[0])
        volume.vote(slices, Viterbi())
        seconds.append(time.perf_counter() - began)
    return float(np.median(seconds[1:]))


def _peak_memory(frames: int) -> float:
    small = "data=moving_shapes", "data.width=256", "data.height=144", "feature.rescale=false"
    return _in_new_process("experiment=segmentation", *small, f"data.frames={frames}")


def _in_new_process(*overrides: str) -> float:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, *overrides).result()["peak_memory_mb"]


if __name__ == "__main__":
    print(speed(), studies(), sep="\n\n")
