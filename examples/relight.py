"""Stand two balls in a photo, light each by its own spot, and render.

blender -b -P relight.py -- PHOTO OUTPUT.png    with the extension installed
python relight.py -- PHOTO OUTPUT.png           with the soldnet and bpy packages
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
    scene = bpy.data.scenes.new("Relit")
    camera, balls = api.load_photo(scene, photo), []
    for u in (0.27, 0.66):
        bpy.ops.mesh.primitive_uv_sphere_add(radius=0.3)
        bpy.ops.object.shade_smooth()
        balls.append(ball := bpy.context.object)
        scene.collection.objects.link(ball)
        api.stand_at(scene, camera, ball, u, 0.8)
    api.estimate_lighting(scene, camera, balls)
    api.setup_composite(scene, camera)
    for ball in balls:
        print(f"{ball.name} gets {api.light_of(scene, ball).sun_visibility:.0%} of the sun")
    scene.cycles.samples, scene.render.filepath = 16, str(output)
    bpy.ops.render.render(write_still=True, scene=scene.name)
