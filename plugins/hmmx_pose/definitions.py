"""Actions as YAML. docs/methods/pose.md describes the form."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from hmmx import DataError
from hmmx.arrays import Array
from hmmx.errors import suggest
from hmmx.io.files import list_folder, read_text, replacing, require
from hmmx_pose import body
from hmmx_pose.actions import Action, rotate, rotations_between

LIBRARY = Path(__file__).parent / "library"
"""The definitions that come with hmmx."""

_HINGES = {"left_elbow": 2, "right_elbow": 4, "left_knee": 6, "right_knee": 8}  # the upper part
# The signs that turn forward, turn and outward into rotations about x, y and z.
_SIGNS = np.array([(1, 1, -1)] * 2 + [(-1, 1, 1 if "left" in p else -1) for p in body.PARTS[2:]])

Degrees = Annotated[float, Field(ge=-360, le=360)]
Frames = Annotated[float, Field(ge=1, le=1000)]
Distance = Annotated[float, Field(ge=-100, le=100)]


class _Form(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _Rotation(_Form):
    forward: Degrees = 0
    turn: Degrees = 0
    outward: Degrees = 0


class _Move(_Form):
    left: Distance = 0
    up: Distance = 0
    forward: Distance = 0


class _Change(_Form):
    rotate: dict[Literal[body.PARTS], _Rotation] = {}  # type: ignore[valid-type]
    flex: dict[Literal[tuple(_HINGES)], Degrees] = {}  # type: ignore[valid-type]


class _Primitive(_Change):
    frames: Frames | None = None
    pause: Frames | None = None
    move: _Move = _Move()

    @model_validator(mode="after")
    def _timed(self) -> Self:
        if (self.frames is None) == (self.pause is None) or (
            self.pause and self.model_fields_set != {"pause"}
        ):
            raise ValueError("give either `frames` and what changes in them, or `pause` alone")
        return self


class _Definition(_Form):
    cyclic: bool = False
    pan: Degrees | None = None
    start: _Change = _Change()
    primitives: Annotated[list[_Primitive], Field(min_length=1, max_length=200)]


_HOLDERS: dict[str, type[_Form]] = {
    "rotate": _Rotation,
    "move": _Move,
    "start": _Change,
    "primitives": _Primitive,
}


class _Loader(yaml.SafeLoader):  # type: ignore[misc]
    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        """YAML would silently keep the last of two equal keys."""
        keys = [key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
        for key, count in Counter(keys).most_common(1):
            if count > 1:
                raise yaml.YAMLError(f"'{key}' occurs twice from line {node.start_mark.line + 1}.")
        return super().construct_mapping(node, deep)


def read_actions(path: Path) -> list[Action]:
    """The actions in a YAML file, or in a folder of them."""
    files = list_folder(path, (".yaml", ".yml")) if require(path).is_dir() else [path]
    actions = [action for file in files for action in _read(file)]
    if not actions:
        raise DataError(f"{path} defines no action.")
    return actions


def write_actions(actions: Sequence[Action], path: Path) -> None:
    """Write actions, such as learned ones, for `read_actions` or for editing."""
    forms: dict[str, list[dict[str, Any]]] = {}
    for action in actions:
        forms.setdefault(action.label, []).append(_form(action))
    with replacing(path) as temporary:
        text = yaml.safe_dump(forms, sort_keys=False, default_flow_style=None, allow_unicode=True)
        temporary.write_text(text, encoding="utf-8")


def _read(file: Path) -> list[Action]:
    # Nodes keep labels as they were typed (`no`, `01`), and keep one that occurs twice.
    text = read_text(file)
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        if not isinstance(root, yaml.MappingNode):
            raise DataError(f"{file} must map each action's name to its definition.")
        entries = [(str(k.value), loader.construct_object(v, deep=True)) for k, v in root.value]
    except yaml.YAMLError as error:
        raise DataError(f"{file} is not valid YAML: {error}") from error
    return [
        _action(label, _validate(form, f"{file}, action '{label}'"))
        for label, forms in entries
        for form in (forms if isinstance(forms, list) else [forms])
    ]


def _validate(form: Any, where: str) -> _Definition:
    try:
        return _Definition.model_validate(form)
    except ValidationError as error:
        fault = max(error.errors(), key=lambda fault: fault["type"] == "extra_forbidden")
        steps = [str(s + 1 if isinstance(s, int) else s) for s in fault["loc"] if s != "[key]"]
        cause = f"{fault['msg'].removeprefix('Value error, ')}."
        if fault["type"] == "extra_forbidden":
            holder = next((_HOLDERS[s] for s in steps[-2::-1] if s in _HOLDERS), _Definition)
            cause = f"there is no such key. {suggest(steps[-1], holder.model_fields)}"
        elif fault["type"] == "model_type":
            cause = "expected keys with values."
        raise DataError(f"{', '.join([where, *steps])}: {cause}") from error


def _action(label: str, form: _Definition) -> Action:
    start = pose = rotate(body.STANDING, _rotations(form.start, body.STANDING))
    rotations = []
    for primitive in form.primitives:
        rotations.append(_rotations(primitive, pose))
        pose = rotate(pose, rotations[-1])
    moves = np.array([list(p.move.model_dump().values()) for p in form.primitives], float)
    frames = np.array([p.frames or p.pause for p in form.primitives], float)
    return Action(label, start, np.array(rotations), moves, frames, form.cyclic, form.pan)


def _rotations(change: _Change, pose: Array) -> Array:
    degrees = np.zeros_like(pose)
    for name, turn in change.rotate.items():
        degrees[body.PARTS.index(name)] = turn.forward, turn.turn, turn.outward
    degrees *= _SIGNS
    for name, angle in change.flex.items():
        upper = _HINGES[name]
        # A bent joint bends on in its plane. A straight elbow bends forward, a knee backward.
        hinge = np.cross(pose[upper], pose[upper + 1])
        if np.linalg.norm(hinge) < 0.02:
            across = body.unit(body.X - pose[upper] * pose[upper, 0])
            sideways = abs(pose[upper, 0]) > 0.99
            hinge = np.cross(body.Z, pose[upper]) if sideways else across
            hinge = hinge if "knee" in name else -hinge
        degrees[upper + 1] += angle * body.unit(hinge)
    return np.radians(degrees)


def _form(action: Action) -> dict[str, Any]:
    def named(names: Any, values: Array, digits: int) -> dict[str, float]:
        rounded = values.round(digits).tolist()
        return {name: value for name, value in zip(names, rounded, strict=True) if value}

    def turns(rotations: Array) -> dict[str, Any]:
        rows = [named(_Rotation.model_fields, row, 1) for row in np.degrees(rotations) * _SIGNS]
        return {"rotate": {part: row for part, row in zip(body.PARTS, rows, strict=True) if row}}

    primitives = [
        {"frames": round(float(frames), 1), **turns(rotations)}
        | {"move": named(_Move.model_fields, move, 3)}
        for frames, rotations, move in zip(
            action.frames, action.rotations, action.moves, strict=True
        )
    ]
    start = turns(rotations_between(body.STANDING, action.start))
    return {"cyclic": action.cyclic, "pan": action.pan, "start": start, "primitives": primitives}
