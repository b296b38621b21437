"""Every action is a transaction: if it fails or is cancelled, the scene is as it was."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from ..rig import assembly, images, parts
from ..scene import framing, ledger, released, state


@dataclass(frozen=True)
class _Held:
    """One holder's record and maps."""

    record: str
    maps: dict[str, bytes | None]

    @classmethod
    def of(cls, holder: Any, names: tuple[str, ...]) -> "_Held":
        return cls(holder.record, {name: images.contents(getattr(holder, name)) for name in names})

    def put_back(self, holder: Any) -> None:
        holder.record = self.record
        for name, data in self.maps.items():
            images.store(holder, name, data)


class Transaction:
    """An action asks the worker first, and changes the scene last. What it must change before then goes through
    the ledger or `set`."""

    def __init__(self, scene: Any) -> None:
        self._scene, self._undo = scene, ExitStack()
        rows = ledger.rows(scene)
        values = [row.kind == ledger.SETTING and ledger.read(ledger.owner_of(scene, row), row.path) for row in rows]
        self._undo.callback(self._unwind_ledger, dict(zip(rows, values, strict=True)))
        self.set(scene.soldnet, "framing", scene.soldnet.framing)

    def set(self, owner: Any, name: str, value: Any) -> None:
        before = getattr(owner, name)
        is_view = hasattr(before, "freeze")  # a vector or a matrix follows its owner
        self._undo.callback(setattr, owner, name, before.copy() if is_view else before)
        if before != value:
            setattr(owner, name, value)

    def move(self, thing: Any, matrix: Any) -> None:
        """Set an object's world matrix. Its channels are put back exactly, as the old matrix would not."""
        for name in ("location", "rotation_euler", "rotation_quaternion", "scale"):
            self.set(thing, name, getattr(thing, name))
        thing.matrix_world = matrix

    def about_to_rebuild(self) -> None:
        """Call it before the stored light or the rig is changed."""
        own = self._scene.soldnet
        assembly.claim(self._scene)
        lights = [(light.object, _Held.of(light, state.LIGHT_MAPS)) for light in own.lights]
        self._undo.callback(self._put_back, _Held.of(own, state.SCENE_MAPS), lights, own.camera, own.photo)
        self.set(own, "shape_data", own.shape_data)
        if own.sun:
            self.set(own.sun, "rotation_euler", own.sun.rotation_euler)
            self.set(own.sun.data, "angle", own.sun.data.angle)

    def _put_back(self, held: _Held, lights: list[tuple[Any, _Held]], camera: Any, photo: Any) -> None:
        scene, own = self._scene, self._scene.soldnet
        if not held.record:
            return assembly.remove(scene)
        held.put_back(own)
        own.camera, own.photo = camera, photo
        assembly.set_objects(scene, [thing for thing, _ in lights])
        for light, (_, one) in zip(own.lights, lights, strict=True):
            one.put_back(light)
        assembly.build(scene)

    def _unwind_ledger(self, before: dict[ledger.Row, Any]) -> None:
        scene, now = self._scene, ledger.rows(self._scene)
        if now == list(before):
            return
        added = [row for row in now if row not in before]
        ledger.undo(scene, added)
        for row, value in before.items():
            if value and row not in now:
                ledger.write(ledger.owner_of(scene, row), row.path, *value)
        ledger.rewrite(scene, before)
        parts.delete_unused(ledger.brought_in(added))

    def roll_back(self) -> None:
        with suppress(ReferenceError):  # the user has deleted something that was to be put back
            self._undo.close()


def open_scene(scene: Any) -> None:
    """Refuse a scene that cannot be changed, and upgrade one from an earlier release."""
    state.check(scene)
    if released.upgrade(scene):
        scene.soldnet.built = assembly.fingerprint(scene)


@contextmanager
def transaction(scene: Any) -> Iterator[Transaction]:
    open_scene(scene)
    changes = Transaction(scene)
    try:
        framing.follow_render(scene)
        yield changes
    except BaseException:
        changes.roll_back()
        raise
