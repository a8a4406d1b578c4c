"""What every component shares: typed settings, and fitted state that can be saved."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar, Self, cast

from hmmx.errors import ConfigError, suggest


class Component:
    """A dataclass whose fields are settings and whose learned attributes end in an underscore.

    Learned attributes may hold arrays, JSON values, tuples, scikit-learn estimators and other
    components. Those are saved without further code; override `state` for anything else.
    """

    # Model files name classes by these keys, so loading one never imports a module.
    classes: ClassVar[dict[str, type["Component"]]] = {}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        Component.classes[cls.class_key()] = cls

    @classmethod
    def class_key(cls) -> str:
        """Package and class name: a class may move between modules and old files still load."""
        return f"{cls.__module__.partition('.')[0]}.{cls.__name__}"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings, as scikit-learn lists them."""
        fields = dataclasses.fields(cast(Any, self))
        params = {field.name: getattr(self, field.name) for field in fields if field.init}
        for name, part in list(params.items()):
            if deep and hasattr(part, "get_params"):
                params |= {f"{name}__{key}": value for key, value in part.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Change settings; `emission__covariance` reaches into a part."""
        for key, value in sorted(params.items()):
            name, _, rest = key.partition("__")
            if name not in (known := self.get_params(deep=False)):
                raise ConfigError(f"There is no setting '{name}'. {suggest(name, known)}")
            if rest:
                getattr(self, name).set_params(**{rest: value})
            else:
                setattr(self, name, value)
        return self

    def state(self) -> dict[str, Any]:
        """The settings and everything learned."""
        learned = {k: v for k, v in vars(self).items() if k.endswith("_") and k[0] != "_"}
        return self.get_params(deep=False) | learned

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """The component that gave this `state`."""
        component = cls(**{key: value for key, value in state.items() if not key.endswith("_")})
        vars(component).update({k: v for k, v in state.items() if k.endswith("_") and k[0] != "_"})
        return component
