"""The components of all installed plugins, by config group and name."""

import dataclasses
import inspect
import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from importlib.resources import files
from typing import Any

import pluggy

from hmmx import contracts, hookspecs
from hmmx.component import Component
from hmmx.errors import ConfigError, suggest
from hmmx.modeling.durations import Duration
from hmmx.modeling.emissions import Emission

log = logging.getLogger(__name__)

# For each hook, the config group of what it returns: the first whose base class fits.
HOOKS: Mapping[str, Mapping[str, type[Component]]] = {
    "hmmx_datasets": {"data": contracts.Dataset},
    "hmmx_splits": {"split": contracts.Split},
    "hmmx_features": {"transform": contracts.Transform, "feature": contracts.Feature},
    "hmmx_emissions": {"model/emission": Emission},
    "hmmx_durations": {"model/duration": Duration},
    "hmmx_models": {"model": contracts.Model},
    "hmmx_decoders": {"decoder": contracts.Decoder},
    "hmmx_tasks": {"task": contracts.Task},
}
GROUPS = ("data", "split", "feature", "transform", "model", "decoder", "task")
PARTS = ("model/emission", "model/duration")


@dataclass(frozen=True)
class Entry:
    group: str
    name: str
    cls: type[Any]
    owner: str

    @property
    def summary(self) -> str:
        return (inspect.getdoc(self.cls) or "").partition("\n")[0]


class Registry:
    def __init__(self, plugins: Iterable[EntryPoint]) -> None:
        self.broken: dict[str, str] = {}
        self.config_packages: dict[str, str] = {}  # package -> owner
        self._entries: dict[str, dict[str, list[Entry]]] = defaultdict(dict)
        for plugin in plugins:
            owner = plugin.module.partition(".")[0]
            try:
                self._add(plugin.load(), owner)
            except (Exception, SystemExit) as error:
                self.broken[owner] = f"{type(error).__name__}: {error}"
                log.warning("The plugin %s is left out. %s", owner, self.broken[owner])

    def _add(self, module: object, owner: str) -> None:
        # A manager for each plugin: pluggy's own loader stops at the first broken one, and
        # silently skips a plugin whose name is taken.
        manager = pluggy.PluginManager("hmmx")
        manager.add_hookspecs(hookspecs)
        manager.register(module)
        manager.check_pending()
        entries = [
            Entry(_group_of(name, cls, groups), name, cls, owner)
            for hook, groups in HOOKS.items()
            for components in getattr(manager.hook, hook)()
            for name, cls in components.items()
        ]
        packages = {name: owner for name in manager.hook.hmmx_configs() if files(name).is_dir()}
        self.config_packages |= packages
        for entry in entries:
            self._entries[entry.group].setdefault(entry.name, []).append(entry)

    def entries(self, group: str) -> list[Entry]:
        """Every entry of a group by name, those that clash included."""
        return [entry for _, same in sorted(self._entries[group].items()) for entry in same]

    def get(self, group: str, name: str) -> Entry:
        match self._entries[group].get(name, []):
            case []:
                raise self.unknown(group, name, self._entries[group])
            case [entry]:
                return entry
            case several:
                raise clash(group, name, [entry.owner for entry in several])

    def name_of(self, group: str, cls: type) -> str:
        for entry in self.entries(group):
            if entry.cls is cls:
                return entry.name
        raise ConfigError(f"{cls.__name__} is not registered as a {group}.")

    def unknown(self, group: str, name: str, known: Iterable[str]) -> ConfigError:
        broken = "".join(f" The plugin {o} did not load ({e})." for o, e in self.broken.items())
        return ConfigError(f"There is no {group} '{name}'. {suggest(name, known)}{broken}")


def clash(group: str, name: str, owners: Iterable[str]) -> ConfigError:
    return ConfigError(f"{group}={name} is defined by both {' and '.join(owners)}. Rename one.")


def _group_of(name: str, cls: type, groups: Mapping[str, type[Component]]) -> str:
    if not dataclasses.is_dataclass(cls):
        raise TypeError(f"'{name}' must be a dataclass")
    if any(field.name == "name" for field in dataclasses.fields(cls)):
        raise TypeError(f"'{name}' has a setting called 'name', which the config reserves")
    if inspect.isabstract(cls):
        raise TypeError(f"'{name}' lacks {', '.join(sorted(getattr(cls, '__abstractmethods__')))}")  # noqa: B009
    for group, base in groups.items():
        if issubclass(cls, base):
            return group
    raise TypeError(f"'{name}' must extend hmmx.{base.__name__}")


@cache
def registry() -> Registry:
    """The registry of this process."""
    return Registry(entry_points(group="hmmx"))
