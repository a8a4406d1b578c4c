"""Shape-flow templates: accuracy with no training video, and speed."""

from benchmarks.runs import Sweep, measure
from benchmarks.tables import Entry, markdown, page

LEADERBOARD = [
    Entry(
        "weizmann, six actions",
        "shape_flow, sfd_crf",
        "experiment=weizmann_shape_flow",
        "all 54 videos; templates from motion capture, no clip in fitting",
        target=0.80,
        published="0.79 (thesis, on its own video)",
    ),
    Entry(
        "multiview",
        "shape_flow, sfd_crf",
        "experiment=multiview",
        "96 generated clips at four tilts; no clip in fitting",
        target=0.90,
        published="0.79 (thesis, on its own video)",
    ),
]

# At 0°, 15°, 30° and 45°, and overall.
_TABLE_5_1 = {
    "shape": (0.568, 0.590, 0.758, 0.563, 0.612),
    "flow": (0.638, 0.567, 0.613, 0.531, 0.591),
    "shape_flow": (0.707, 0.767, 0.774, 0.625, 0.724),
    "shape_flow_duration": (0.774, 0.830, 0.813, 0.656, 0.789),
}


def speed() -> str:
    large = "data.width=740 data.tilt=15 data.actors=1 model.tilt=15"
    runs = [
        ("Weizmann, 180×144", 30, "experiment=weizmann_shape_flow data.actions=[run]"),
        ("multiview, 740×480", 10, f"experiment=multiview {large}"),
    ]
    rows = [
        (name, f"{measure(f'{overrides} cache_gb=0').fps:.0f}", target, f"`{overrides}`")
        for name, target, overrides in runs
    ]
    return (
        markdown(["Video", "Frames a second", "Target", "Run"], rows)
        + "\n\nThe run's `fps`, with no cached features: reading or drawing the video, edges, flow "
        "and the search over six actions at twelve pans. The thesis reports 0.37 at 740×480."
    )


def studies() -> str:
    sweep = Sweep(
        f"model.potentials={','.join(_TABLE_5_1)} experiment=weizmann_shape_flow,multiview"
    )
    rows = []
    for i, (potentials, published) in enumerate(_TABLE_5_1.items()):
        weizmann, multiview = sweep.jobs.accuracy[2 * i], sweep.predictions(2 * i + 1)
        right = multiview.predicted == multiview.truth
        shares = [*right.groupby(multiview.tilt).mean(), right.mean()]
        cells = [f"{own:.2f} ({thesis:.2f})" for own, thesis in zip(shares, published, strict=True)]
        rows.append([f"`{potentials}`", f"{weizmann:.2f}", *cells])
    header = ["model.potentials", "Weizmann", "tilt 0°", "15°", "30°", "45°", "all of multiview"]
    return page(
        "# Shape-flow studies",
        "## The potentials (Table 5.1)",
        "Accuracy on 54 Weizmann clips, and on 24 generated clips at each tilt (by the `tilt` "
        "column of predictions.csv). The thesis's figures, in brackets, are for its own video "
        "of the same six actions, in which a pedestrian detector found the actor. Weizmann "
        "was seen during development, as were other seeds of multiview.",
        sweep.above(header, rows),
    )
