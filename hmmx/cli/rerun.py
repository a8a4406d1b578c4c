"""Run an experiment again from the config that its run stored."""

from argparse import ArgumentParser, Namespace

import yaml

from hmmx.cli.output import add_runs_dir, show_result
from hmmx.experiment.plan import Plan
from hmmx.experiment.record import open_settled
from hmmx.experiment.tracking import run_plan


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run_id", help="the run's id, or its first characters")
    add_runs_dir(parser)


def main(args: Namespace) -> None:
    store = open_settled(args.runs_dir, create=False)
    with store.fetch(args.run_id, "config.yaml") as path:
        config = yaml.safe_load(path.read_text("utf-8"))
    old = store.find(args.run_id)
    config["runs_dir"] = args.runs_dir
    show_result(result := run_plan(Plan.from_config(config, config["choices"])))
    if len({run.data.tags["data.fingerprint"] for run in (old, store.find(result.run_id))}) > 1:
        print(f"\nThe data has changed since run {old.info.run_id[:8]}, so the figures may differ.")
