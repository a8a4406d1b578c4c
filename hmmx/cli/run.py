"""Experiments with hidden Markov models on video, tracks and multi-channel signals.

hmmx                        a demo on generated video
hmmx KEY=VALUE ...          one experiment, such as: experiment=sequences data.path=my.csv
hmmx -m KEY=A,B ...         a sweep; add hydra/launcher=joblib to run it on all cores
hmmx list [KIND]            components and experiments
hmmx compare [SWEEP]        the latest sweep as a ranked table
hmmx ui                     the runs in MLflow's UI
hmmx rerun RUN_ID           the same experiment again
hmmx predict MODEL INPUT... a saved model on new files
hmmx new-plugin NAME        a package to start your own plugin from
"""

import sys
from argparse import ArgumentParser, Namespace
from collections import Counter

from hmmx.cli.main import COMMANDS
from hmmx.cli.output import show_result
from hmmx.errors import ConfigError, suggest
from hmmx.experiment import api
from hmmx.experiment.compose import CONFIG, as_typed, create_hydra


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("-m", "--multirun", action="store_true", help="run a sweep")
    parser.add_argument(
        "-c", "--cfg", choices=["job", "hydra", "all"], help="print the config and stop"
    )
    parser.add_argument("--resolve", action="store_true", help="with --cfg: fill in ${...}")


def main(args: Namespace) -> None:
    for word in args.overrides:
        if "=" not in word and not word.startswith("~"):
            raise ConfigError(f"'{word}' is no command or KEY=VALUE. {suggest(word, COMMANDS)}")
    if args.cfg:
        with api.config_errors():
            overrides = [as_typed(word) for word in args.overrides]
            create_hydra().show_cfg(CONFIG, overrides, args.cfg, None, args.resolve)
    elif args.multirun:
        _sweep(args.overrides)
    else:
        show_result(api.run(*args.overrides))


def _sweep(overrides: list[str]) -> None:
    from hmmx.experiment.sweep import run_sweep

    folder = run_sweep(overrides)

    from hmmx.cli.compare import show_ranking, show_unfinished
    from hmmx.experiment.ranking import finished_runs, rank, reports_of
    from hmmx.experiment.store import Store

    runs_dir = folder.parents[1]
    counts = Counter(report.status for report in reports_of(folder).values())
    print(f"\nSweep {folder.name}: {', '.join(f'{n} {status}' for status, n in counts.items())}\n")
    try:
        runs = finished_runs(Store.open(runs_dir), folder)
        show_ranking(rank(runs), runs_dir / "plots" / f"{folder.name}.png")
    finally:
        show_unfinished(folder)
    print("Browse the runs with: hmmx ui")
    if counts["failed"] or counts.keys() == {"skipped"}:
        sys.exit(1)
