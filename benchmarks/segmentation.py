"""Video segmentation: DAVIS, the speed and memory targets, and what each step buys."""

from itertools import islice

import numpy as np
import pandas as pd

from benchmarks.runs import Sweep, measure
from benchmarks.tables import Entry, markdown, page
from benchmarks.timing import farneback_fps, seconds
from hmmx import GaussianMixture
from hmmx.experiment.api import plan
from hmmx.experiment.evaluate import load_samples
from hmmx_decoders.exact import Viterbi
from hmmx_segmentation.appearance import Appearance, observations
from hmmx_segmentation.lattice import Lattice
from hmmx_segmentation.luv_dct import BlockVideo
from hmmx_segmentation.shapes import Scene
from hmmx_segmentation.volume import Slice, Volume

_PROTOCOL = "ten clips of 2016's training set; first mask given; first and last frame not scored"
_SCRIPT, _PUBLISHED = "0.601 (flow and colour)", "SEA 0.543, BVS 0.615, OFL 0.711"

LEADERBOARD = [
    Entry("davis", "dt_hmm", "experiment=davis", _PROTOCOL, "jaccard", 0.67, _SCRIPT, _PUBLISHED),
    Entry(
        "davis",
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
    clips = [islice(s.streams["video"], 6) for s in load_samples(plan("experiment=davis"))]
    fps, farneback = measure("experiment=davis").fps, farneback_fps(clips)
    short, long = _peak_memory(200), _peak_memory(2000)
    full = measure("experiment=davis data.clips=[dog-agility]").peak_memory_mb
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
        "Viterbi and the vote. Memory is the resident peak of a run in a new process, MLflow "
        "included; the long clips are generated at 256×144."
    )


def studies() -> str:
    scores, shapes = (
        ("jaccard", "boundary_f"),
        "experiment=davis_paper data=moving_shapes data.frames=24",
    )
    ladder = f"experiment=davis feature.block=8 decoder=viterbi model={','.join(_STEPS)}"
    return page(
        "# Video segmentation",
        "The ten DAVIS clips were seen during development, and the default's constants were set "
        "on them. [The method](../methods/segmentation.md).",
        "## What each step buys",
        "Each row adds to the one above it.",
        Sweep(ladder).table(*scores, step=list(_STEPS.values())),
        "## Block size and decoder",
        "The last row is the default.",
        Sweep("experiment=davis feature.block=8,4 decoder=viterbi,posterior").table(*scores),
        "## Jaccard by clip",
        "SEA, BVS and OFL are the published figures.",
        _by_clip(),
        "## The paper's trees and training",
        "On a generated clip of the paper's size.",
        Sweep(f"{shapes} model.trees=1,50 model.dual=false,true").table(*scores),
        Sweep(f"{shapes} model.training=viterbi,baum_welch decoder=viterbi,posterior").table(
            *scores
        ),
    )


def _by_clip() -> str:
    sweep = Sweep("experiment=davis_paper,davis")
    paper, default = (sweep.predictions(job).groupby("id").jaccard.mean() for job in range(2))
    table = pd.DataFrame({"dt_paper": paper, "dt_hmm": default})
    published = plan("experiment=davis").pipeline.data.path / "published-jaccard.csv"
    if published.exists():
        table = table.join(pd.read_csv(published, index_col="clip"))
    table.loc["mean"] = table.mean()
    return sweep.above(("clip", *table), table.map("{:.3f}".format).itertuples())


def _paper_volume_seconds() -> float:
    rng, scene = np.random.default_rng(0), Scene(24, 3, 352, 240)
    frames = [observations(blocks.values) for blocks in BlockVideo(scene, 8, rescale=False)]
    marked = [frames[0][scene.mask(0)[4::8, 4::8].ravel() == number] for number in range(4)]
    appearance = Appearance(marked, [3, 2, 2, 2], GaussianMixture(5, floor=4), rng)
    volume = Volume(plan("experiment=davis_paper").pipeline.model, appearance, rng)
    grid = np.arange(30 * 44).reshape(30, 44)
    lattice = Lattice.of_frame(np.zeros((1, 30, 44)), grid, np.zeros(grid.shape))

    def solve() -> None:
        slices = [Slice(lattice, x, np.zeros((4, len(x))), volume.emit(x)) for x in frames]
        volume.count_neighbours(slices[0])
        volume.vote(slices, Viterbi())

    return seconds(solve)


def _peak_memory(frames: int) -> float:
    small = "data=moving_shapes data.width=256 data.height=144 feature.rescale=false"
    return measure(f"experiment=segmentation {small} data.frames={frames}").peak_memory_mb
