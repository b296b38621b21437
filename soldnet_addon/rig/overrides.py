"""The user's settings that the add-on changes, kept so that they can be put back."""

import json
from contextlib import suppress
from functools import reduce
from typing import Any


def _locate(owner: Any, path: str) -> tuple[Any, str]:
    *parents, name = path.split(".")
    return reduce(lambda held, step: held[int(step)] if step.isdigit() else getattr(held, step), parents, owner), name


def _record(scene: Any, thing: Any, path: str) -> bool:
    """Whether it is the first change of this setting."""
    records = scene.soldnet.overrides
    if any(one.path == path and one.owner == thing for one in records):
        return False
    record = records.add()
    record.owner, record.on_scene, record.path = thing, thing is None, path
    record.value = json.dumps(getattr(*_locate(thing or scene, path)))
    return True


def change(scene: Any, path: str, value: Any) -> None:
    """Change a setting of the scene. A number in the path is an index."""
    if getattr(*_locate(scene, path)) != value:
        _record(scene, None, path)
        setattr(*_locate(scene, path), value)


def change_once(scene: Any, thing: Any, path: str, value: Any) -> None:
    """Change a setting of an object, or with None of the scene, unless the user has since changed it back."""
    if _record(scene, thing, path):
        setattr(*_locate(thing or scene, path), value)


def restore(scene: Any) -> None:
    for record in reversed(scene.soldnet.overrides):
        if owner := scene if record.on_scene else record.owner:
            with suppress(IndexError, TypeError):  # a view layer or a look that is no longer there
                setattr(*_locate(owner, record.path), json.loads(record.value))
    scene.soldnet.overrides.clear()
