"""The ring of scenery round a photo: upright strips of it, at other distances, joined where they are alike."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from ... import panorama
from .layers import COLOUR, SKY, blurred, project, ramp, rays, read, scaled
from .source import Source
from .textures import Textures

SPACING, OVERLAP = 55.0, 16.0  # degrees: from a strip to the next, about, and shared by the two
SHARES = (0.6, 0.7, 0.82, 0.96)  # of the photo's width that a strip may show
PLACES = 5  # across the photo, for each share
GUIDE_ROWS = 64  # of the maps on which strips and seams are chosen
JOIN, MIRROR, REPEAT, NEAR, GLARE, SHADOWS = 1.0, 2.0, 0.5, 2.0, 3.0, 0.1  # what a choice of strips is charged for
BEAM = 40
CRISPNESS = 1.0
RARE = 0.04  # of the scenery


@dataclass(frozen=True)
class Strip:
    """A part of the photo, as a flat and level backdrop. Its horizon stays on the horizon at any zoom."""

    centre: float = 0  # the tangent of the azimuth in the photo that its middle shows
    zoom: float = 1
    side: int = 1  # -1 if it is flipped

    def sources(self, directions: Tensor) -> Tensor:
        """The directions in the photo that it shows along (3, ...) directions, supposing that it stands ahead."""
        x, y, z = directions
        return torch.stack([x * (self.side / self.zoom) + y * self.centre, y, z / self.zoom])


@dataclass(frozen=True)
class Ring:
    """The photo ahead, and then the strips to its right, all the way round."""

    strips: list[Strip]
    joints: list[float]  # the azimuths where each ends and the next begins, rising to under 360
    overlap: float

    @property
    def spans(self) -> list[tuple[float, float]]:
        return list(pairwise([self.joints[-1] - 360, *self.joints]))


def _presence(source: Source, presence: Tensor, u: Tensor, v: Tensor) -> Tensor:
    return presence * ramp(v, 1, 0.92) * ramp(0.5 - (u - 0.5).abs(), -0.02, 0.02) * ramp(v, -0.01, 0.01)


def choose(source: Source, sun_azimuth: float) -> Ring:
    """A beam search for strips that join well, repeat little, mirror nothing, and leave out near things and glare."""
    camera = source.camera
    edges = panorama.to_angles(camera.rays([0, 1], 0.6))[0] if abs(camera.pitch) < 45 else np.array([-25.0, 25.0])
    left, right = np.sort(edges.clip(-60, 60)).tolist()
    left, right = min(left, -2), max(right, 2)
    overlap = min(OVERLAP, (right - left) / 4)
    first, last = right - overlap / 2, 360 + left + overlap / 2
    joints = np.linspace(first, last, round((last - first) / SPACING) + 1)
    half = (joints[1] - joints[0]) / 2
    low, high = np.tan(np.radians([left, right]))
    reach = np.tan(np.radians(half + overlap / 2))
    widths = np.array(SHARES) * min((high - low) / 2, 1.1 * reach)
    strips = [
        Strip(float(centre), float(reach / width), side)
        for width in widths
        for centre in np.linspace(low + width, high - width, PLACES)
        for side in (1, -1)
    ]

    guide = scaled(
        torch.cat([source.maps[:5], source.nearness * (1 - source.ground), source.glare]),
        round(96 / camera.aspect) + 1,
        96,
    )

    def look(strip: Strip, azimuths: np.ndarray) -> Tensor:
        directions = panorama.to_direction(azimuths, np.linspace(40, -16, 20)[:, None])
        u, v, _ = project(camera, strip.sources(torch.tensor(directions, dtype=torch.float32).permute(2, 0, 1)))
        values = read(guide, u, v)
        presence = _presence(source, values[4], u, v)
        is_sky = 1 - (1 - values[SKY]) * presence
        is_sky[15:] = 0
        return torch.cat([values[COLOUR] * (1 - is_sky) * 0.4, is_sky[None] * 1.5, values[5:] * presence])

    across = np.linspace(-0.4, 0.4, 5) * overlap
    views = torch.stack(
        [look(strip, np.r_[across - half, across + half, np.linspace(-half, half, 9)]) for strip in strips]
    )
    own = look(Strip(), np.r_[across + last - 360, across + first])[None]
    starts, ends = (torch.cat([views[:, :4, :, part], own[:, :4, :, part]]) for part in (slice(0, 5), slice(5, 10)))
    joins = JOIN * torch.cdist(ends.flatten(1), starts.flatten(1)).square().numpy() / 100

    centres, zooms, sides = np.array([(one.centre, one.zoom, one.side) for one in [*strips, Strip()]]).T
    offsets = sides * np.tan(np.radians(half)) / zooms
    start_at, end_at = centres - offsets, centres + offsets
    start_at[-1], end_at[-1] = np.tan(np.radians([last, first]))
    apart = np.log(zooms[:, None] / zooms) / 0.35
    folds = np.exp(-np.square((end_at[:, None] - start_at) / (0.25 * (high - low))))
    joins += MIRROR * (sides[:, None] != sides) * folds
    repeats = np.exp(-np.square(apart) - np.square((centres[:, None] - centres) / (0.2 * (high - low))))
    repeats = REPEAT * repeats * np.where(sides[:, None] == sides, 1, 0.7)
    nearness, glare = views[:, 4:, :, 10:].unbind(1)
    flaws = (NEAR * ramp(nearness, 0.1, 0.4).mean((1, 2)) + GLARE * glare.mean((1, 2))).numpy()
    seen_sun = sides[:-1] * (sun_azimuth - np.degrees(np.arctan(centres[:-1])))

    paths, totals = np.array([[len(strips)]]), np.zeros(1)
    for joint in joints[1:]:
        shadows = SHADOWS * (1 - np.cos(np.radians(sun_azimuth - (joint - half) - seen_sun)))
        costs = totals[:, None] + (joins[paths[:, -1]] + repeats[paths].sum(1))[:, :-1] + flaws + shadows
        if joint == joints[-1]:
            costs += joins[:-1, -1]
        path, strip = np.unravel_index(np.argsort(costs, None, kind="stable")[:BEAM], costs.shape)
        paths, totals = np.column_stack([paths[path], strip]), costs[path, strip]
    return Ring([Strip(), *(strips[index] for index in paths[0, 1:])], joints.tolist(), overlap)


def draw(source: Source, ring: Ring, textures: Textures, rows: int) -> Tensor:
    """(5, rows, 2 * rows) the layers all round, and the share of each pixel that the photo could tell nothing of."""
    directions, per_degree = rays(rows), rows / 180
    above, below = textures.above(directions[:, : rows // 2]), textures.below(directions[:, rows // 2 :])
    blank = torch.zeros(1, rows, 2 * rows)
    blank[:, rows // 2 :] = below is None
    result = torch.cat([torch.cat([above, torch.zeros_like(above) if below is None else below], 1), blank])
    shared = max(round(ring.overlap * per_degree), 2)
    starts = [round((180 + start) * per_degree - shared / 2) for start, _ in ring.spans]
    starts.append(starts[0] + 2 * rows)
    band = slice(rows // 12, rows - rows // 6)
    elevations = np.radians(90 - (np.arange(rows)[band, None] + 0.5) / per_degree)

    pieces, places = [], []
    own, plain = source.maps[:5], _without_bright_things(source)
    for index, (strip, span) in enumerate(zip(ring.strips, ring.spans, strict=True)):
        columns = np.arange(starts[index], starts[index + 1] + shared)
        azimuths = np.radians((columns + 0.5) / per_degree - 180 - (np.mean(span) if index else 0))
        parts = np.broadcast_arrays(np.sin(azimuths), np.cos(azimuths), np.tan(elevations))
        u, v, _ = project(source.camera, strip.sources(torch.tensor(np.array(parts), dtype=torch.float32)))
        whole = plain if index else own
        width = min(round(1.3 * source.camera.frame[0] * strip.zoom * rows / np.pi) + 1, whole.shape[2])
        values = read(scaled(whole, round(width / source.camera.aspect) + 1, width), u, v)
        presence, values[4] = _presence(source, values[4], u, v), 0
        if index:
            values[COLOUR] += _acutance(values)
        places.append(torch.from_numpy(columns % (2 * rows)))
        pieces.append(result[:, band, places[-1]].lerp(values, presence))
    for index, (piece, place) in enumerate(zip(pieces, places, strict=True)):
        piece[..., :shared] = _joined(pieces[index - 1][..., -shared:], piece[..., :shared])
        result[:, band, place[:-shared]] = piece[..., :-shared]
    return result


def _without_bright_things(source: Source) -> Tensor:
    """The layers and presence, with rare strong colours greyed: one red car is a car, and five are a pattern."""
    maps = source.maps[:5].clone()
    grey = maps[COLOUR].mean(0)
    hues = maps[COLOUR] - grey
    small = scaled(torch.cat([hues, maps[SKY:]]), 48, 64).flatten(1)
    if (is_scenery := (small[3] < 0.5) & (small[4] > 0.5)).sum() < 100:
        return maps
    # The scenery's colours fill a box, but for its rarest. What lies well outside is brought back to it.
    low, high = small[COLOUR][:, is_scenery].quantile(torch.tensor([RARE, 1 - RARE]), 1)[..., None, None]
    excess = (hues - hues.clamp(low, high)).abs().amax(0)
    maps[COLOUR] -= hues * (ramp(excess, 0.1, 0.35) * (1 - maps[SKY]))
    return maps


def _acutance(values: Tensor) -> Tensor:
    """The crispness that a strip's scenery loses by being resampled and enlarged, as a log factor."""
    brightness = values[1:2]
    lost = (brightness - blurred(brightness, 3)).clamp(-0.5, 0.5)
    return CRISPNESS * lost * ramp(blurred(values[SKY, None], 3), 0.2, 0)


def _joined(left: Tensor, right: Tensor) -> Tensor:
    """Cut scenery along the path where the two differ least. Sky, and the ground near by, are blended instead."""
    rows, columns = left.shape[1:]
    small = scaled(left[:4] - right[:4], GUIDE_ROWS, 16).abs()
    costs = (small[COLOUR].mean(0) + 2 * small[SKY] + 0.5 * torch.linspace(-1, 1, 16) ** 6).numpy()
    seam = scaled(torch.tensor((_cheapest_path(costs) + 0.5) / 16, dtype=torch.float32)[None, :, None], rows, 1)[0]
    across = (torch.arange(columns) + 0.5) / columns
    # The darker of the two reaches over the seam, as leaves do over sky.
    darker = (left[1] - right[1]) * (1 - left[SKY]) * (1 - right[SKY]) + left[SKY] - right[SKY]
    lumps = (darker - blurred(darker[None], columns / 3)[0]).clamp(-1, 1)
    cut = ramp(across - seam + 0.25 * lumps * (4 * across * (1 - across)), -0.04, 0.04)
    is_soft = (left[SKY] * right[SKY]).maximum(ramp(torch.linspace(0, 1, rows), 0.58, 0.7)[:, None])
    return left.lerp(right, cut.lerp(ramp(across, 0, 1), is_soft))


def _cheapest_path(costs: np.ndarray) -> np.ndarray:
    """The column in each row of a path from top to bottom."""
    steps = np.arange(costs.shape[1])
    moves = 0.1 * np.square(steps[:, None] - steps)
    totals, origins = costs[0], []
    for row in costs[1:]:
        options = totals + moves
        origins.append(options.argmin(1))
        totals = row + options.min(1)
    path = [totals.argmin()]
    for origin in reversed(origins):
        path.append(origin[path[-1]])
    return np.array(path[::-1])
