"""Hydra composition in which any group of an experiment can still be swapped.

Plain Hydra lays an experiment's settings over whatever is chosen, and applies each key of a
sweep to every job. Both crash once the choices differ in their settings. `Loader` extends Hydra's
private loader to mend that, which is why Hydra is held to 1.3.
"""

import copy
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_search_path_impl import ConfigSearchPathImpl
from hydra._internal.hydra import Hydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.core.plugins import Plugins
from hydra.errors import OverrideParseException
from hydra.plugins.search_path_plugin import SearchPathPlugin
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, open_dict

from hmmx.errors import ConfigError, suggest
from hmmx.experiment.catalogue import KINDS, check_choice, publish
from hmmx.experiment.plan import Options
from hmmx.experiment.settings import defaults
from hmmx.registry import GROUPS, PARTS, registry

CONFIG = "config"


def create_hydra(sweeping: bool = False) -> Hydra:
    version.setbase("1.3")
    search_path = ConfigSearchPathImpl()
    search_path.append("hydra", "pkg://hydra.conf")
    for plugin in Plugins.instance().discover(SearchPathPlugin):
        plugin().manipulate_search_path(search_path)  # type: ignore[attr-defined]
    publish(search_path)
    return Hydra("hmmx", Loader(search_path, sweeping))


def parse(overrides: Sequence[str], loader: Any = None) -> list[Override]:
    return OverridesParser.create(loader).parse_overrides(list(overrides))


def as_typed(override: str) -> str:
    """Quote a value that is an existing path, or that Hydra's grammar has no meaning for."""
    key, equals, value = override.partition("=")
    if not equals:
        return override
    is_path = key.endswith(("path", "_dir")) or os.sep in value or "." in value
    if not (is_path and os.path.exists(os.path.expanduser(value))):
        with suppress(OverrideParseException):
            parse([override])
            return override
    literal = QuotedString(value.replace("${", r"\${"), Quote.single)
    return f"{key}={literal.with_quotes()}"


class Loader(ConfigLoaderImpl):
    def __init__(self, search_path: ConfigSearchPathImpl, sweeping: bool) -> None:
        super().__init__(search_path)
        self.sweeping = sweeping
        self.unused: dict[str, str] = {}  # keys that the last config lacked, and why
        self._swapped: set[str] = set()
        self._chosen: set[str] = set()

    def load_configuration(
        self,
        config_name: str | None,
        overrides: list[str],
        run_mode: RunMode,
        from_shell: bool = True,
        validate_sweep_overrides: bool = True,
    ) -> DictConfig:
        parsed = parse(overrides, self)
        if validate_sweep_overrides:
            self.validate_sweep_overrides_legal(parsed, run_mode, from_shell)
        fixed = [o for o in parsed if not o.is_sweep_override()]
        choices = [o for o in fixed if o.key_or_group in KINDS]
        hydras = [o for o in fixed if o.is_hydra_override()]
        self._find_swaps(choices)
        config = super().load_configuration(config_name, _lines(choices + hydras), run_mode)
        _check_files(config)
        self.unused = {}
        self._settle_parts(config)
        for override in fixed:
            if override not in choices and override not in hydras:
                self._apply(override, config)
        if self.unused and not self.sweeping:
            raise ConfigError(next(iter(self.unused.values())))
        config.hydra.overrides.task = _lines([o for o in parsed if o not in hydras])
        return config

    def _find_swaps(self, choices: list[Override]) -> None:
        """Note the groups in which the user's choice replaces the experiment's."""
        for override in choices:
            if override.value() is not None:
                check_choice(override.key_or_group, str(override.value()))
        final = self._choices(choices)
        for kind in KINDS:
            if final.get(kind) is not None:
                check_choice(kind, str(final[kind]))
        own = self._choices([o for o in choices if o.key_or_group == "experiment"])
        self._chosen = {override.key_or_group for override in choices}
        self._swapped = {kind for kind in KINDS if final.get(kind) != own.get(kind)}

    def _choices(self, overrides: list[Override]) -> dict[str, str | None]:
        found = self.compute_defaults_list(CONFIG, _lines(overrides), RunMode.RUN)
        return dict(found.overrides.known_choices)

    def _load_single_config(self, default: Any, repo: Any) -> Any:
        """One file of the defaults list, less its settings for choices that were swapped."""
        loaded = super()._load_single_config(default, repo)
        kind = default.config_path.rpartition("/")[0]
        stale: set[str] = set()
        if kind == "experiment":
            stale = self._swapped
        elif kind == "model":
            stale = self._swapped & self._chosen & set(PARTS)
        elif kind in PARTS and "model" in self._swapped and kind not in self._chosen:
            stale = {kind} - self._swapped  # the experiment chose it for its own model
        config: Any = copy.deepcopy(loaded.config)
        with open_dict(config):
            for group in stale - {"experiment"}:
                parent, _, child = group.rpartition("/")
                (config.get(parent, {}) if parent else config).pop(child, None)
        return replace(loaded, config=config)

    def _settle_parts(self, config: DictConfig) -> None:
        """Fill in the settings of the model's parts, and drop parts that it does not have."""
        model = registry().get("model", config.model.name)
        own = defaults("model", model.name, model.cls)
        with open_dict(config):
            for group in PARTS:
                part = group.rpartition("/")[2]
                if part not in own:
                    config.model.pop(part, None)
                    if group in self._chosen:
                        self.unused[group] = f"{group}: model={model.name} has no {part} to choose."
                elif node := config.model.get(part):
                    entry = registry().get(group, node.get("name") or own[part]["name"])
                    config.model[part] = defaults(group, entry.name, entry.cls) | dict(node)

    def _apply(self, override: Override, config: DictConfig) -> None:
        """Set a key if the chosen component has it. Inside a setting, new keys need no `+`."""
        key = override.key_or_group
        if override.is_add() or override.is_force_add() or override.is_delete():
            self._apply_overrides_to_config([override], config)
            return
        group = key.removesuffix(".name").replace(".", "/")
        if key.endswith(".name") and group in KINDS:
            raise ConfigError(f"Choose it by its group: {group}={override.value()}")
        node: Any = config
        names = key.split(".")
        for depth, name in enumerate(names):
            if name not in node.keys():  # noqa: SIM118 (`in` overlooks required values)
                owner = f"{'/'.join(names[:depth])}={node.name}" if depth else "hmmx"
                known = [*node.keys(), *(() if depth else KINDS)]
                cure = suggest(name, set(map(str, known)) - {"name"})
                if key == "data.path":
                    cure = "For your own files, add experiment=actions, sequences or the like."
                self.unused[key] = f"{key}: {owner} has no setting '{name}'. {cure}"
                return
            if "/".join(names[: depth + 1]) not in (*GROUPS, *PARTS) or not node[name]:
                break
            if "name" not in (node := node[name]):
                break
        OmegaConf.update(config, key, override.value(), merge=False, force_add=True)


def _check_files(config: DictConfig) -> None:
    """Refuse the slips in a user's own YAML that would otherwise be passed over."""
    if "experiment" in config:
        raise ConfigError("The very first line of an experiment must be: # @package _global_")
    known = {*GROUPS, *Options.__annotations__, "sweep", "hydra"}
    for key in map(str, config):
        # Any other key may be the user's own, to interpolate.
        if key not in known and get_close_matches(key, known, cutoff=0.75):
            raise ConfigError(f"The config has a key '{key}'. {suggest(key, known)}")
    for group in GROUPS:
        node, choice = config.get(group), config.hydra.runtime.choices.get(group)
        plain = any(entry.name == choice for entry in registry().entries(group))
        if node is not None and (
            not isinstance(node, DictConfig) or plain and node.get("name") != choice
        ):
            raise ConfigError(
                f"In YAML, choose a {group} under defaults: - override /{group}: NAME"
            )


def _lines(overrides: Sequence[Override]) -> list[str]:
    return [str(override.input_line) for override in overrides]
