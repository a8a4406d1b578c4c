"""Everything that can be chosen by name: components, presets and experiments."""

from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.config_store import ConfigStore

from hmmx.errors import ConfigError
from hmmx.experiment.settings import defaults
from hmmx.registry import GROUPS, PARTS, clash, registry

KINDS = ("experiment", *GROUPS, *PARTS)


class Option(NamedTuple):
    name: str
    summary: str
    owner: str


def _sources() -> Iterator[tuple[str, str, Path]]:
    """The owner, Hydra's address and the folder of each source of YAML."""
    for package, owner in {"hmmx_conf": "hmmx", **registry().config_packages}.items():
        yield owner, f"pkg://{package}", Path(str(files(package)))
    if (own := Path("conf").absolute()).is_dir():
        yield "./conf", f"file://{own}", own


def options(kind: str) -> list[Option]:
    """A kind's components, then its YAML files, which describe themselves in a comment."""
    found = [Option(entry.name, entry.summary, entry.owner) for entry in registry().entries(kind)]
    for owner, _, folder in _sources():
        for file in sorted((folder / kind).glob("*.yaml")):
            # In a clone of hmmx, ./conf is the source of the built-in files.
            twin = any((o.name, o.owner) == (file.stem, "hmmx") for o in found)
            if twin and owner == "./conf" and Path("hmmx", "hookspecs.py").exists():
                continue
            lines = file.read_text("utf-8-sig").splitlines()
            comments = (line[1:].strip() for line in lines if line.startswith("#"))
            summary = next((text for text in comments if not text.startswith("@")), "")
            found.append(Option(file.stem, summary, owner))
    return found


def check_choice(kind: str, name: str) -> None:
    """Refuse a name that has no owner, or two. Hydra would silently take the first."""
    known = options(kind)
    owners = [option.owner for option in known if option.name == name]
    if not owners and (other := Path("conf", kind, f"{name}.yml")).exists():
        raise ConfigError(f"Hydra reads only .yaml files. Rename {other}.")
    if not owners:
        raise registry().unknown(kind, name, (option.name for option in known))
    if len(owners) > 1:
        raise clash(kind, name, owners)


def publish(search_path: ConfigSearchPath) -> None:
    """Show Hydra every component and every folder of YAML."""
    for owner, address, _ in _sources():
        search_path.append(owner, address)
    search_path.append("schema", "structured://")
    for group in (*GROUPS, *PARTS):
        for entry in registry().entries(group):
            node = defaults(group, entry.name, entry.cls)
            ConfigStore.instance().store(entry.name, node, group, provider=entry.owner)
