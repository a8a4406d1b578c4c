"""Shape-flow templates: accuracy with no training video, and speed."""

import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.measure import Entry, markdown, measure

LEADERBOARD = [
    Entry(
        "weizmann (6 actions)",
        "shape_flow + sfd_crf",
        "experiment=weizmann_shape_flow",
        "all 54 videos; templates from motion capture, no clip in fitting",
        target=0.80,
        published="0.79 (thesis, on its own video)",
    ),
    Entry(
        "multiview",
        "shape_flow + sfd_crf",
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
        (name, f"{measure('cache_gb=0', *overrides.split())['fps']:.0f}", target, f"`{overrides}`")
        for name, target, overrides in runs
    ]
    return (
        markdown(["Video", "Frames a second", "Target", "Run"], rows)
        + "\n\nThe run's `fps`, with no cached features: reading or drawing the video, edges, flow "
        "and the search over six actions at twelve pans. The thesis reports 0.37 at 740×480."
    )


def studies() -> str:
    rows = []
    for potentials, published in _TABLE_5_1.items():
        weizmann, multiview = (
            _predictions(f"experiment={name}", f"model.potentials={potentials}")
            for name in ("weizmann_shape_flow", "multiview")
        )
        shares = [*multiview.groupby("tilt").right.mean(), multiview.right.mean()]
        cells = [f"{own:.2f} ({thesis:.2f})" for own, thesis in zip(shares, published, strict=True)]
        rows.append([potentials, f"{weizmann.right.mean():.2f}", *cells])
    header = ["Potentials", "Weizmann", "Tilt 0°", "15°", "30°", "45°", "All of multiview"]
    return "\n\n".join(
        [
            "# Shape-flow studies",
            "## The potentials (Table 5.1)",
            "    hmmx -m experiment=weizmann_shape_flow,multiview "
            f"model.potentials={','.join(_TABLE_5_1)}",
            markdown(header, rows),
            "Accuracy on 54 Weizmann clips, and on 24 generated clips at each tilt (by the `tilt` "
            "column of predictions.csv). The thesis's figures, in brackets, are for its own video "
            "of the same six actions, in which a pedestrian detector found the actor. Weizmann "
            "was seen during development, as were other seeds of multiview.",
        ]
    )


def _predictions(*overrides: str) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        measure(*overrides, artifacts=Path(folder))
        table = pd.read_csv(Path(folder) / "predictions.csv")
    return table.assign(right=table.predicted == table.truth)


if __name__ == "__main__":
    print(studies(), speed(), sep="\n\n")
