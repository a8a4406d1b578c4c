"""Between components and the plain dictionaries that configure them."""

import dataclasses
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from hmmx.component import Component
from hmmx.errors import ConfigError, suggest
from hmmx.registry import PARTS, registry

REQUIRED = "???"  # OmegaConf's mark for a value that has to be given
_LENIENT = ConfigDict(coerce_numbers_to_str=True)


def defaults(group: str, name: str, cls: type) -> dict[str, Any]:
    """A component's config node. A part, such as an emission, stands as its name alone."""
    node: dict[str, Any] = {"name": name}
    for field in dataclasses.fields(cls):
        value: Any = REQUIRED if field.default is dataclasses.MISSING else field.default
        if field.default_factory is not dataclasses.MISSING:
            value = field.default_factory()
        if isinstance(value, Component):
            value = {"name": registry().name_of(f"{group}/{field.name}", type(value))}
        if field.init:
            node[field.name] = _plain(value)
    return node


def describe(group: str, component: Component) -> dict[str, Any]:
    """The node that builds this component again, with every path absolute."""
    node = {"name": registry().name_of(group, type(component))}
    return node | {
        key: describe(f"{group}/{key}", value) if isinstance(value, Component) else _plain(value)
        for key, value in component.get_params(deep=False).items()
    }


def build(group: str, node: Mapping[str, Any]) -> Any:
    """The component that a node describes, with its settings checked against their types."""
    where = group.replace("/", ".")
    if "name" not in node:
        raise ConfigError(f"The config's {where} names no component. Select one in its defaults.")
    cls = registry().get(group, node["name"]).cls
    settings = defaults(group, node["name"], cls)
    for key in node.keys() - settings.keys():
        choice = f"{group}={node['name']}"
        raise ConfigError(f"{choice} has no setting '{key}'. {suggest(key, settings)}")
    settings |= node
    del settings["name"]
    for key, value in settings.items():
        if value == REQUIRED:
            raise ConfigError(f"{group}={node['name']} needs a value: add {where}.{key}=...")
        if f"{group}/{key}" not in PARTS:
            settings[key] = checked(f"{where}.{key}", value, cls, key)
        elif isinstance(value, Mapping):
            settings[key] = build(f"{group}/{key}", value)
        elif value is not None:
            raise ConfigError(f"Choose it with a slash: {group}/{key}={value}")
    return cls(**settings)


@cache
def _adapter(cls: type, name: str) -> TypeAdapter[Any]:
    # Inside a list, since a dataclass by itself would refuse the config.
    hint = get_type_hints(cls, include_extras=True)[name]
    return TypeAdapter(list[hint], config=_LENIENT)  # type: ignore[valid-type]


def checked(key: str, value: Any, cls: Any, name: str) -> Any:
    """The value as the type of the class's field of that name."""
    try:
        return _absolute(_adapter(cls, name).validate_python([value])[0])
    except ValidationError as error:
        causes = dict.fromkeys(problem["msg"] for problem in error.errors())
        listed = isinstance(value, str) and value.startswith("[")
        cure = """ Quote items that hold brackets, as in '["Time (s)"]'.""" if listed else ""
        raise ConfigError(f"{key}={value} is not valid. {'; or: '.join(causes)}.{cure}") from None


def _absolute(value: Any) -> Any:
    match value:
        case Path():
            return value.expanduser().absolute()
        case list():
            return [_absolute(item) for item in value]
        case dict():
            return {key: _absolute(item) for key, item in value.items()}
    return value


def _plain(value: Any) -> Any:
    match value:
        case Path():
            return str(value)
        case list() | tuple():
            return [_plain(item) for item in value]
        case Mapping():
            return {key: _plain(item) for key, item in value.items()}
        case _ if dataclasses.is_dataclass(value):
            return _plain(vars(value))
    return value
