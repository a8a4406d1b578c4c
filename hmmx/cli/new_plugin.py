"""Write the package ./NAME, which adds feature=NAME, model=NAME and decoder=NAME."""

import keyword
import re
from argparse import ArgumentParser, Namespace
from importlib.util import find_spec
from pathlib import Path
from string import Template

from hmmx.errors import ConfigError
from hmmx.experiment.catalogue import options

_TEMPLATES = Path(__file__).with_name("plugin")


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", help="letters, digits, _ and -, starting with a letter")


def main(args: Namespace) -> None:
    name, package = args.name, args.name.replace("-", "_").lower()
    if not re.fullmatch(r"[A-Za-z]([\w-]*[A-Za-z0-9])?", name, re.ASCII):
        raise ConfigError(f"'{name}' cannot name a package. Use letters, digits, _ and -.")
    if Path(name).exists():
        raise ConfigError(f"./{name} already exists. Choose another name, or move it.")
    reserved = keyword.iskeyword(package) or package in ("null", "true", "false", "inf", "nan")
    if reserved or find_spec(package):
        raise ConfigError(f"'{package}' already means something to Python. Choose another name.")
    for kind in ("feature", "model", "decoder"):
        for option in options(kind):
            if option.name == name:
                raise ConfigError(f"{option.owner} already has {kind}={name}. Choose another name.")
    for template in _TEMPLATES.rglob("*.template"):
        relative = template.relative_to(_TEMPLATES).with_suffix("").as_posix()
        target = Path(name, relative.replace("package/", f"src/{package}/"))
        target.parent.mkdir(parents=True, exist_ok=True)
        text = Template(template.read_text("utf-8")).substitute(name=name, package=package)
        target.write_text(text, "utf-8")
    print(f"Wrote ./{name}. Next:\n  pip install -e ./{name}")
    print(f"  hmmx -m feature=silhouette,{name} model=hmm,{name} decoder=viterbi,{name}")
