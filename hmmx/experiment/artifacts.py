"""The files that predictions become, in a run and in `hmmx predict` alike."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from hmmx.contracts import Task
from hmmx.io.files import safe_name
from hmmx.io.table import write_table
from hmmx.io.video import DEFAULT_FPS, write_video
from hmmx.progress import progress
from hmmx.samples import Outcome
from hmmx.vision.draw import draw_all


def prediction_table(task: Task, outcomes: Sequence[Outcome]) -> pd.DataFrame:
    rows = [
        {"id": outcome.sample.id, **row} | ({} if outcome.fold is None else {"fold": outcome.fold})
        for outcome in outcomes
        for row in task.rows(outcome)
    ]
    table = pd.DataFrame(rows or {"id": [], "predicted": [], "score": []}, dtype=object)
    return table[sorted(table.columns, key=lambda name: name.startswith("score_"))]


def write_artifacts(task: Task, outcomes: Sequence[Outcome], folder: Path, videos: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_table(prediction_table(task, outcomes), folder / "predictions.csv")
    task.report(outcomes, folder)
    latest = {outcome.sample.id: outcome for outcome in outcomes}.values()  # splits may repeat
    for sample, prediction, _ in latest:
        for name, columns in prediction.tables.items():
            write_table(pd.DataFrame(columns), folder / name / f"{safe_name(sample.id)}.csv")
    drawable = [o for o in latest if o.prediction.overlays and "video" in o.sample.streams]
    count = min(videos, len(drawable))
    for i in progress(range(count), "Videos"):
        sample, prediction, _ = drawable[i * len(drawable) // count]
        frames = draw_all(sample.streams["video"], prediction.overlays or ())
        path = folder / "overlays" / f"{safe_name(sample.id)}.webm"
        write_video(frames, path, sample.fps or DEFAULT_FPS)
