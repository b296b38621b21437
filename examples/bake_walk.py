"""Roll a ball across a photo, bake its light, and save a file that renders without the extension.

blender -b -P bake_walk.py -- PHOTO OUTPUT.blend    with the extension installed
python bake_walk.py -- PHOTO OUTPUT.blend           with the soldnet and bpy packages
"""

import sys
from pathlib import Path

import bpy

photo, output = (Path(name).resolve() for name in sys.argv[sys.argv.index("--") + 1 :])
if bpy.app.binary_path:
    from bl_ext.user_default.soldnet.soldnet_addon import api
else:
    from soldnet.soldnet_addon import api

with api.enabled():
    bpy.ops.wm.read_homefile(use_empty=True)
    scene = bpy.context.scene
    camera = api.load_photo(scene, photo)
    bpy.ops.mesh.primitive_uv_sphere_add(radius=0.3)
    bpy.ops.object.shade_smooth()
    ball, scene.frame_end = bpy.context.object, 48
    for frame, u in ((1, 0.8), (48, 0.2)):
        api.stand_at(scene, camera, ball, u, 0.8)
        ball.keyframe_insert("location", frame=frame)
    api.bake_lighting(scene, camera, [ball])
    api.setup_composite(scene, camera)
    bpy.ops.wm.save_as_mainfile(filepath=str(output))
