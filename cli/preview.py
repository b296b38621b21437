"""A picture of an estimate: a grey ball standing at each point of the photo, and the maps below it."""

import math
from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..model_core.camera import Camera
from ..model_core.colour import linear_to_bytes
from ..model_core.lighting import LocalLight
from ..model_core.panorama import resize
from ..model_core.photo import Photo

SIDE = 768
MAP_HEIGHT = 128
BALL_SIZE = 72
BALL_SAMPLES = 32  # the shading is smooth, so it is worked out small and enlarged
BALL_ALBEDO = 0.5


def map_thumbnail(radiance: np.ndarray) -> Image.Image:
    return Image.fromarray(linear_to_bytes(resize(radiance, 2 * MAP_HEIGHT)))


def draw_preview(
    photo: Photo, camera: Camera, points: list[tuple[float, float]], lights: list[LocalLight], maps: list[Image.Image]
) -> Image.Image:
    """Points and maps are numbered from 1."""
    width, height = (max(1, round(side * SIDE / max(photo.size))) for side in photo.size)
    columns = max(1, width // (2 * MAP_HEIGHT))
    rows = math.ceil(len(points) / columns)
    sheet = Image.new("RGB", (max(width, 2 * MAP_HEIGHT), height + rows * MAP_HEIGHT), (32, 32, 32))
    sheet.paste(Image.fromarray(photo.pixels).resize((width, height)))
    for index, ((u, v), light) in enumerate(zip(points, lights, strict=True)):
        ball = draw_ball(camera, light)
        left, top = round(u * width - BALL_SIZE / 2), round(v * height - BALL_SIZE)
        sheet.paste(ball, (left, top), ball)
        _label(sheet, (left, top), str(index + 1))
    for index, (light, thumbnail) in enumerate(zip(lights, maps, strict=True)):
        left, top = index % columns * 2 * MAP_HEIGHT, height + index // columns * MAP_HEIGHT
        sheet.paste(thumbnail, (left, top))
        _label(sheet, (left + 4, top + 2), f"{index + 1}: {light.sun_visibility:.0%} sun")
    return sheet


def draw_ball(camera: Camera, light: LocalLight) -> Image.Image:
    steps = (np.arange(BALL_SAMPLES, dtype=np.float32) + 0.5) / BALL_SAMPLES * 2 - 1
    right, up = np.meshgrid(steps, -steps)
    normals = np.stack([right, up, -np.sqrt(np.maximum(1 - right**2 - up**2, 0))], -1) @ camera.axes()
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True)
    coarse = replace(light, sky_lit=resize(light.sky_lit, BALL_SAMPLES), sun_lit=resize(light.sun_lit, BALL_SAMPLES))
    radiance = coarse.irradiance(normals.reshape(-1, 3).astype(np.float32)) * BALL_ALBEDO / np.pi
    ball = Image.fromarray(linear_to_bytes(radiance).reshape(normals.shape)).resize((BALL_SIZE, BALL_SIZE))
    outline = Image.new("L", (4 * BALL_SIZE, 4 * BALL_SIZE))
    ImageDraw.Draw(outline).ellipse((0, 0, 4 * BALL_SIZE - 1, 4 * BALL_SIZE - 1), fill=255)
    ball.putalpha(outline.reduce(4))
    return ball


def _label(sheet: Image.Image, corner: tuple[int, int], text: str) -> None:
    font = ImageFont.load_default(14)
    ImageDraw.Draw(sheet).text(corner, text, "white", font, stroke_width=2, stroke_fill="black")
