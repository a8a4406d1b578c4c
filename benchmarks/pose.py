"""HVT-HMM and DBAN: the thesis's tables and figures, and the speed of both."""

from itertools import product

from benchmarks.measure import Entry, markdown, measure

HVT, DBAN, TRIALS = (
    f"experiment={name}" for name in ("weizmann_hvt", "weizmann_dban", "pose_trials")
)
_WEIZMANN = "Weizmann, nine actions, given silhouettes"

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
        metrics = measure(*overrides.split(), "split.n_folds=1")
        measured = f"{metrics['fps']:,.0f}", target, published, f"{metrics['fit_seconds']:.1f}"
        rows.append((f"`{overrides}`", *measured))
    table = markdown(("Run", "fps", "Target", "Thesis", "Fit, s"), rows)
    return f"{table}\n\nFrom given silhouettes to labels and joints, on the first rotation."


def _section(title: str, command: str, table: str, note: str) -> str:
    return f"## {title}\n\n    hmmx -m {command}\n\n{table}\n\n{note}"


def _scores(metrics: dict[str, float]) -> tuple[str, str]:
    return f"{metrics['accuracy']:.3f}", f"{metrics['joint_error']:.1%}"


def _durations() -> str:
    published = {
        "variable": ("HVT-HMM", "1.000", "3.2"),
        "none": ("HHMM", "0.917", "7.6"),
        "explicit": ("HS-HMM", "1.000", "not online"),
    }
    rows = []
    for durations, thesis in published.items():
        metrics = measure(HVT, f"model.durations={durations}")
        latency = f"{metrics['latency_frames']:.1f}", f"{metrics['latency_frames_max']:.0f}"
        rows.append((durations, *_scores(metrics), *latency, *thesis))
    header = ("Durations", "Accuracy", "Joint error", "Mean latency", "Longest")
    return _section(
        "Durations (Table 4.2)",
        f"{HVT} model.durations={','.join(published)}",
        markdown((*header, "Thesis: model", "accuracy", "mean latency"), rows),
        "Latency is in frames, and runs until the label of the whole clip is final.",
    )


def _pruning() -> str:
    rows = []
    for width, margin in product((10, 100, 1200), (2, 8, 25)):
        metrics = measure(
            HVT, "split.n_folds=3", f"decoder.width={width}", f"decoder.margin={margin}"
        )
        rows.append((width, margin, *_scores(metrics), f"{metrics['latency_frames']:.1f}"))
    return _section(
        "Pruning (figure 4.5)",
        f"{HVT} split.n_folds=3 decoder.width=10,100,1200 decoder.margin=2,8,25",
        markdown(("Width K", "Margin p", "Accuracy", "Joint error", "Mean latency"), rows),
        "The first three rotations; each run logs its `fps` too. The thesis has 0.906 on its own "
        "gestures at K = 10, with slight gains and a steep loss of speed beyond.",
    )


def _weights() -> str:
    rows = [(passes, *_scores(measure(DBAN, f"model.passes={passes}"))) for passes in (0, 3)]
    return _section(
        "Learned against equal weights",
        f"{DBAN} model.passes=0,3",
        markdown(("Passes", "Accuracy", "Joint error"), rows),
        "All nine rotations. With no pass of the perceptron, every potential has weight one.",
    )


def _learning() -> str:
    def accuracy(people: int, passes: int) -> str:
        overrides = "split.n_folds=2", f"split.people={people}", f"model.passes={passes}"
        return _scores(measure(DBAN, *overrides))[0]

    rows = [(people, *(accuracy(people, passes) for passes in (0, 1, 3))) for people in (1, 2, 3)]
    return _section(
        "Passes and training people (figure 7.8)",
        f"{DBAN} split.n_folds=2 split.people=1,2,3 model.passes=0,1,3",
        markdown(("People", "Accuracy: no pass", "one pass", "three passes"), rows),
        "The first two rotations. On its own gestures the thesis has 0.85 after a few passes, "
        "0.88 from two people and 0.90 from three.",
    )


def _trials() -> str:
    sections = []
    for title, key, values, note in (
        (
            "Occlusion and a carried bag (Table 4.3)",
            "data.trial",
            ("plain", "legs", "pole", "bag"),
            "Generated video, with the actor found from the foreground: one actor to learn from "
            "and four to test on. Hidden joints count in the error. The thesis names walking in "
            "nine of its ten trials.",
        ),
        ("Other views (figure 4.9)", "data.pan", (30, 45), "Degrees from the training view."),
        (
            "Arm gestures (Tables 4.1 and 7.1)",
            "data.actions",
            ("gestures",),
            "Twelve generated arm signals. On its own video the thesis has 0.906 for HVT-HMM, "
            "and 0.902 with a joint error of 5.25% for DBAN.",
        ),
    ):
        rows = [
            (value, model, *_scores(measure(TRIALS, f"{key}={value}", f"model={model}")))
            for value, model in product(values, ("hvt_hmm", "dban"))
        ]
        command = f"{TRIALS} {key}={','.join(map(str, values))} model=hvt_hmm,dban"
        table = markdown((f"`{key}`", "Model", "Accuracy", "Joint error"), rows)
        sections.append(_section(title, command, table, note))
    return "\n\n".join(sections)


def studies() -> str:
    opening = (
        "# Studies of HVT-HMM and DBAN\n\n"
        "Joint error is the mean 2-D error of the twelve limb joints over the body's height; on "
        "Weizmann it is against model-labelled keypoints. Both Weizmann and the generated video "
        "were seen during development. [The method](../methods/pose.md) has a page of its own."
    )
    return "\n\n".join([opening, _durations(), _pruning(), _weights(), _learning(), _trials()])


if __name__ == "__main__":
    print(speed(), studies(), sep="\n\n")
