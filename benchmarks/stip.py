"""Actions from raw video: accuracy, speed, and the studies of thesis chapter 6."""

import tempfile
import tracemalloc
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np

from benchmarks.runs import Sweep
from benchmarks.tables import Entry, markdown, page
from benchmarks.timing import farneback_fps, seconds
from hmmx.experiment.api import plan
from hmmx.experiment.evaluate import load_samples
from hmmx.experiment.predictor import Predictor
from hmmx.io.video import Joined, Video
from hmmx_stip.feature import TdStip

_PEOPLE = "leave one person out"
_THESIS = (
    "transform.n_words=400 transform.residuals=false transform.place=0 "
    "model.weights=log_odds model.n_phases=1 model/duration=sigmoid"
)

LEADERBOARD = [
    Entry(
        "weizmann, video alone",
        "td_stip, duration_crf",
        "experiment=weizmann_stip",
        _PEOPLE,
        target=0.95,
        baseline="0.867 (plain codeword votes)",
    ),
    Entry(
        "weizmann, video alone",
        "experiment=actions on its defaults",
        "experiment=actions data.path=${data_dir}/weizmann/videos",
        "five stratified folds",
        target=0.95,
    ),
    Entry(
        "weizmann, joined clips",
        "td_stip, duration_crf",
        "experiment=weizmann_continuous",
        _PEOPLE,
        target=0.88,
    ),
]


def speed() -> str:
    chosen = plan("experiment=weizmann_stip")
    samples = load_samples(chosen)
    predictor = Predictor(chosen.pipeline.fit(samples[:10], np.random.default_rng(0)))
    videos = [sample.streams["video"] for sample in samples[10:30]]
    predictor.predict(videos[0].path)
    small = _rate(lambda: predictor.predict([video.path for video in videos]), videos)
    farneback = farneback_fps(videos[:5])
    with tempfile.TemporaryDirectory() as folder:
        path = _enlarged(Joined(videos[:3]), Path(folder) / "large.mp4")
        large = _rate(lambda: predictor.predict(path), videos[:3])
    short, long = (_working_memory(Joined(videos[:1] * count)) for count in (1, 10))
    rows = [
        ("Frames a second at 180×144", f"{small:.0f}", "300"),
        (f"Times Farneback flow alone ({farneback:.0f} fps)", f"{small / farneback:.1f}", "1.5"),
        ("Frames a second at 1920×1080", f"{large:.0f}", "60"),
        ("Working MB: a clip, and one ten times as long", f"{short:.1f}, {long:.1f}", "no growth"),
    ]
    return (
        markdown(("TD-STIP and the duration CRF", "Measured", "Target"), rows)
        + "\n\nFrom file to label, uncached, on 20 Weizmann clips, and on three of them enlarged "
        "and saved as MPEG-4. Farneback flow is timed on frames that are already decoded and grey. "
        "Memory is the peak that `tracemalloc` sees during extraction, less the features kept."
    )


def _rate(work: Callable[[], object], videos: Sequence[Video]) -> float:
    taken = seconds(work, 1)
    return sum(map(len, videos)) / taken


def _enlarged(video: Video, path: Path) -> Path:
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 25, (1920, 1080))
    for frame in video:
        writer.write(cv2.resize(frame, (1920, 1080)))
    writer.release()
    return path


def _working_memory(video: Video) -> float:
    tracemalloc.start()
    features = TdStip()({"video": video})
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    del features
    return (peak - kept) / 2**20


def studies() -> str:
    thirds = "experiment=weizmann_stip split.n_folds=3"
    return page(
        "# Studies of TD-STIP and the duration CRF",
        "Weizmann was seen during development, and one of its clips is 0.011 of accuracy. The "
        "thesis used KTH and videos of its own, so its figures are context. With "
        "`split.n_folds=3`, three people are tested at a time.",
        "## Points on the actor (figure 6.2)",
        "[The method's page](../methods/stip.md#comparing-detectors) defines the metrics. The "
        "thesis finds STIP accurate but sparse, Harris and rank increase dense but inaccurate, and "
        "TD-STIP both dense and accurate.",
        Sweep(
            f"{thirds} data.masks=true task=interest_points "
            "feature.detector=harris,rank_increase,stip,td_stip"
        ).table("on_actor", "actor_points", "good_frames"),
        "## Shape and flow (figure 6.9)",
        "The thesis gains 5 to 10% on KTH from using both.",
        Sweep(
            f"{thirds} transform.mirror=true feature.descriptor=shape,flow,both "
            "split.train_groups=2,6"
        ).grid("split.train_groups"),
        "## Learning curve (figure 6.7)",
        "Each person is left out in turn, and this many of the others are trained on. The thesis "
        "reaches 0.911 on KTH. With few people, two actions may happen to run in opposite "
        "directions, and the default, `null`, then declines to mirror.",
        Sweep(
            "experiment=weizmann_stip transform.mirror=null,true split.train_groups=1,2,4,8"
        ).grid("transform.mirror"),
        "## The thesis's own weights",
        "Counts of 400 words, weighted by eq. 6.12, with one phase for each action.",
        Sweep(f"{thirds} {_THESIS} transform.mirror=false,true").table("accuracy"),
        "## Continuous recognition (table 6.2)",
        "The thesis labels 0.851 to 0.942 of the frames of joined KTH clips, of three actions.",
        Sweep(
            "experiment=weizmann_continuous split.n_folds=3 transform.mirror=true "
            "decoder=viterbi,posterior,beam,online"
        ).table("accuracy", "f1_at_50", "latency_frames"),
    )
