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
    with open_settled(args.runs_dir, create=False).fetch(args.run_id, "config.yaml") as path:
        config = yaml.safe_load(path.read_text("utf-8"))
    config["runs_dir"] = args.runs_dir
    show_result(run_plan(Plan.from_config(config, config["choices"])))
