"""HVT-HMM and DBAN: the thesis's tables and figures, and the speed of both."""

from benchmarks.runs import Sweep, measure
from benchmarks.tables import Entry, markdown, page

HVT, DBAN, TRIALS = (
    f"experiment={name}" for name in ("weizmann_hvt", "weizmann_dban", "pose_trials")
)
_WEIZMANN = "weizmann, nine actions, given silhouettes"

LEADERBOARD = [
    Entry(
        _WEIZMANN,
        "hvt_hmm",
        HVT,
        "one clip per action, nine rotations",
        target=0.95,
        published="1.00",
    ),
    Entry(
        _WEIZMANN,
        "dban",
        DBAN,
        "three people train, nine rotations",
        target=0.92,
        published="0.90 on its own gestures",
    ),
]


def speed() -> str:
    rows = []
    for overrides, target, published in (
        (HVT, 150, 28.6),
        (f"{HVT} model.durations=explicit", "", 0.54),
        (DBAN, 80, 8),
    ):
        metrics = measure(f"{overrides} split.n_folds=1")
        measured = f"{metrics['fps']:,.0f}", target, published, f"{metrics['fit_seconds']:.1f}"
        rows.append((f"`{overrides}`", *measured))
    table = markdown(("Run", "fps", "Target", "Thesis", "Fit, s"), rows)
    return f"{table}\n\nFrom given silhouettes to labels and joints, on the first rotation."


def studies() -> str:
    scores, both = ("accuracy", "joint_error", "joint_frames"), "model=hvt_hmm,dban"
    return page(
        "# Studies of HVT-HMM and DBAN",
        "Joint error is the mean 2-D error of the twelve limb joints over the body's height, in "
        "the share `joint_frames` of the frames where the actor is found. On "
        "Weizmann it is against model-labelled keypoints. Both Weizmann and the generated video "
        "were seen during development. [The method](../methods/pose.md) has a page of its own.",
        "## Durations (Table 4.2)",
        "Latency runs until the label of the whole clip is final.",
        Sweep(f"{HVT} model.durations=variable,none,explicit").table(
            *(*scores, "latency_frames", "latency_frames_max"),
            published=[
                "HVT-HMM: 1.000 at a latency of 3.2",
                "HHMM: 0.917 at a latency of 7.6",
                "HS-HMM: 1.000, not online",
            ],
        ),
        "## Pruning (figure 4.5)",
        "The first three rotations; each run logs its `fps` too. The width is the thesis's K and "
        "the margin its p. It has 0.906 on its own gestures at K = 10, with slight gains and a "
        "steep loss of speed beyond.",
        Sweep(f"{HVT} split.n_folds=3 decoder.width=10,100,1200 decoder.margin=2,8,25").table(
            *scores, "latency_frames"
        ),
        "## Learned against equal weights",
        "All nine rotations. With no pass of the perceptron, every potential has weight one.",
        Sweep(f"{DBAN} model.passes=0,3").table(*scores),
        "## Passes and training people (figure 7.8)",
        "Accuracy on the first two rotations. On its own gestures the thesis has 0.85 after a few "
        "passes, 0.88 from two people and 0.90 from three.",
        Sweep(f"{DBAN} split.n_folds=2 split.people=1,2,3 model.passes=0,1,3").grid("model.passes"),
        "## Occlusion and a carried bag (Table 4.3)",
        "Generated video, with the actor found from the foreground: one actor to learn from and "
        "four to test on. Hidden joints count in the error. The thesis names walking in nine of "
        "its ten trials.",
        Sweep(f"{TRIALS} data.trial=plain,legs,pole,bag {both}").table(*scores),
        "## Other views (figure 4.9)",
        "Degrees from the training view.",
        Sweep(f"{TRIALS} data.pan=30,45 {both}").table(*scores),
        "## Arm gestures (Tables 4.1 and 7.1)",
        "Twelve generated arm signals. On its own video the thesis has 0.906 for HVT-HMM, and "
        "0.902 with a joint error of 5.25% for DBAN.",
        Sweep(f"{TRIALS} data.actions=gestures {both}").table(*scores),
    )
