"""List the components and experiments that can be chosen by name."""

from argparse import ArgumentParser, Namespace

from hmmx.cli.output import show_table
from hmmx.errors import ConfigError, suggest
from hmmx.experiment.catalogue import KINDS, options


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("kind", nargs="?", help=", ".join(KINDS))


def main(args: Namespace) -> None:
    kinds = list(KINDS)
    if args.kind:
        names = {kind.rpartition("/")[2]: kind for kind in KINDS} | {"dataset": "data"}
        wanted = args.kind.rpartition("/")[2].removesuffix("s")
        if wanted not in names:
            raise ConfigError(f"There is no kind '{args.kind}'. {suggest(args.kind, names)}")
        kinds = [names[wanted]]
    for kind in kinds:
        show_table((kind, "", "owner"), options(kind), prose=1)
        print()
