"""Every setting of a Blender scene and of all that it holds, as one flat mapping."""

import hashlib

import bpy

# What Blender works out, counts or remembers for the interface, rather than what anyone sets.
DERIVED = {
    *("rna_type", "original", "id_data", "session_uid", "users", "tag", "is_runtime_data", "is_evaluated", "preview"),
    *("depsgraph", "tool_settings", "cursor", "transform_orientation_slots", "keying_sets_all", "cycles_curves"),
    *("matrix_world", "matrix_local", "matrix_basis", "dimensions", "bound_box", "select", "internal_links", "active"),
    *("all_objects", "active_layer_collection", "is_visible", "use_extra_user", "views", "stereo_views", "objects"),
    *("grease_pencil_settings", "freestyle_settings", "eevee", "display", "bake", "ffmpeg", "engine_cycles", "field"),
    *("inputs", "outputs", "links", "interface", "rigid_body", "collision", "lineart", "users_scene", "paint_slots"),
    *("is_library_indirect", "library_weak_reference", "sort_index", "camera_height"),
}
OPAQUE = (bpy.types.Mesh, bpy.types.Material, bpy.types.World, bpy.types.Library)


def _walk(value, path, found, seen):
    if isinstance(value, bpy.types.ID):
        found[path] = value.name
        if isinstance(value, bpy.types.Image):
            found[f"{path}.data"] = value.packed_file and hashlib.md5(value.packed_file.data).hexdigest()
        if value in seen or isinstance(value, (*OPAQUE, bpy.types.Image)):
            return
        seen.add(value)
        path = path if value.is_embedded_data else f"{type(value).__name__} {value.name}"
        for name, held in value.items():
            if name.startswith("soldnet_") and name != "soldnet_anchor":
                found[f"{path}[{name}]"] = held.to_list() if hasattr(held, "to_list") else held
    if isinstance(value, bpy.types.NodeTree):
        ends = ((link.from_node.name, link.from_socket.name, link.to_node.name) for link in value.links)
        found[f"{path}.links"] = sorted(ends)
    if isinstance(value, bpy.types.Collection):
        for thing in value.objects:
            _walk(thing, f"{path}.objects[{thing.name}]", found, seen)
    for setting in value.bl_rna.properties:
        if setting.identifier in DERIVED:
            continue
        if setting.identifier == "view_settings" and getattr(value, "color_management", "") == "FOLLOW_SCENE":
            continue  # unused, and Blender names its view by the display of whichever scene is on screen
        held, name = getattr(value, setting.identifier, None), f"{path}.{setting.identifier}"
        if setting.type == "COLLECTION":
            for index, member in enumerate(held if path.count(".") < 7 else ()):
                is_unordered = setting.identifier in ("children", "nodes")
                _walk(member, f"{name}[{member.name if is_unordered else index}]", found, seen)
        elif setting.type != "POINTER" or held is None:
            found[name] = str(tuple(held)) if getattr(setting, "array_length", 0) else str(held)
        elif isinstance(held, bpy.types.ID) or path.count(".") < 7:
            _walk(held, name, found, seen)


def dump(scene):
    found = {}
    _walk(scene, "scene", found, set(bpy.data.scenes) - {scene, scene.background_set})
    return found


def differences(before, after, ignored=()):
    """Settings whose names have none of the ignored parts, with both values."""
    names = (name for name in before.keys() | after.keys() if not any(part in name for part in ignored))
    return {name: (before.get(name), after.get(name)) for name in names if before.get(name) != after.get(name)}
