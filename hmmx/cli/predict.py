"""Apply a saved model to new videos, tables or tracks."""

import json
import re
from argparse import ArgumentParser, Namespace
from pathlib import Path

from hmmx.cli.output import add_runs_dir, number, show_table
from hmmx.errors import ConfigError
from hmmx.experiment.predictor import load
from hmmx.io.live import follow

_SHOWN = 20


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", help="a run's id, or a .hmmx file")
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="files or folders")
    parser.add_argument("--output", type=Path, metavar="DIR", help="by default ./predictions")
    parser.add_argument("--videos", type=int, default=4, metavar="N", help="overlay videos to draw")
    parser.add_argument(
        "--follow",
        action="store_true",
        help="label one live input as JSON lines: a camera's number, a stream's URL, a video, "
        "a growing table or folder of frames, or - for a table on standard input",
    )
    parser.add_argument(
        "--idle", type=float, metavar="SECONDS", help="with --follow: stop after so long a pause"
    )
    add_runs_dir(parser)


def main(args: Namespace) -> None:
    for word in args.inputs:
        if re.match(r"[\w./]+=", word) and not Path(word).exists():
            raise ConfigError(f"{word}: a saved model keeps the settings that it was trained with.")
    model = load(args.model, args.runs_dir)
    if args.follow:
        if len(args.inputs) > 1 or args.output:
            raise ConfigError("--follow takes one input and no --output: redirect what it prints.")
        columns = model.pipeline.description_.get("columns")
        for start, end, label in model.follow(follow(args.inputs[0], columns, args.idle)):
            print(
                json.dumps({"start": int(start), "end": int(end), "predicted": label}), flush=True
            )
        return
    target = (args.output or Path("predictions")) / "predictions.csv"
    if any(target.resolve() == Path(name).resolve() for name in args.inputs):
        raise ConfigError(
            f"{target} is an input and would be overwritten. Choose another --output."
        )
    table = model.predict(args.inputs, target.parent, args.videos)
    head = table[[name for name in table if not name.startswith("score_")]].head(_SHOWN)
    cells = head.astype(object).map(lambda v: number(v) if isinstance(v, float) else str(v))
    show_table(list(head), cells.to_numpy().tolist())
    print(f"\n{len(table)} rows in {target}")
