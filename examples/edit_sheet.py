"""Draw a sheet of edits, each as a map with a grey ball under its light. It needs no Blender.

python edit_sheet.py PHOTO OUTPUT.jpg
"""

import sys

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from soldnet.cli.preview import draw_ball
from soldnet.model_core import Estimator, colour, panorama
from soldnet.training.data.physical_sky import random_sky

photo, output = sys.argv[1:]
estimator = Estimator.load()
scene = estimator.estimate(photo)

sky = random_sky(np.random.default_rng(7), 256)  # stands in for an HDR panorama of a meadow
meadow = np.concatenate([sky.upper, np.ones_like(sky.upper) * np.float32([0.25, 0.5, 0.1])])
panorama.add_disc(meadow, sky.sun.direction, 0.5, np.array([24, 14, 6]))
donor = estimator.from_panorama(meadow)

ROWS = [
    [{"sun_azimuth": angle} for angle in (-120, -40, 40, 150)],
    [{"sun_elevation": angle} for angle in (8, 25, 50, 80)],
    [{"sun_gain": 0.3}, {"sun_gain": 2}, {"sun_tint": (1, 0.6, 0.3)}, {"sun_size": 15}],
    [{"sky_gain": 0.3}, {"sky_gain": 2}, {"sky_tint": (1, 0.6, 0.5)}, {"sunny": False}],
    [{"sun_visibility": 0}, {"sun_from": donor}, {"sky_from": donor}, {"local_from": donor}],
]
sheet = Image.new("RGB", (4 * 260, len(ROWS) * 148), (32, 32, 32))
for row, edits in enumerate(ROWS):
    for column, edit in enumerate(edits):
        light, left, top = scene.edit(**edit).at(0.66, 0.8), 2 + 260 * column, 18 + 148 * row
        sheet.paste(Image.fromarray(colour.linear_to_bytes(light.panorama(128))), (left, top))
        sheet.paste(ball := draw_ball(scene.camera, light), (left + 182, top + 54), ball)
        ((name, value),) = edit.items()
        caption = f"{name}={'meadow' if value is donor else value}"
        ImageDraw.Draw(sheet).text((left, top - 16), caption, "white", ImageFont.load_default(13))
sheet.save(output, quality=90)
