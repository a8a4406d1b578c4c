"""Experiments with hidden Markov models on video, tracks and multi-channel signals.

hmmx                        a demo on generated video
hmmx KEY=VALUE ...          one experiment, such as: experiment=sequences data.path=my.csv
hmmx -m KEY=A,B ...         a sweep; add hydra/launcher=joblib to run it on all cores
hmmx list [KIND]            components and experiments
hmmx compare [SWEEP]        the latest sweep as a ranked table
hmmx ui                     the runs in MLflow's UI
hmmx rerun RUN_ID           the same experiment again
"""

from argparse import ArgumentParser, Namespace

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
        from hmmx.cli.sweep import run_sweep

        run_sweep(args.overrides)
    else:
        show_result(api.run(*args.overrides))
