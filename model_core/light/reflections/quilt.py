"""Draw the backdrop that every point shares: a ring of strips, sewn together, between the ground and the clouds."""

import numpy as np
import torch
from torch import Tensor

from .layers import COLOUR, SKY, blurred, ramp, rays, scaled
from .ring import Ring
from .source import Source
from .textures import Textures

SEAM_GRID = (64, 16)  # on which a seam is found
RARE = 0.04  # of the scenery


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
    elevations = 90 - (np.arange(rows)[band] + 0.5) / per_degree

    pieces, places = [], []
    own, plain = source.maps[:5], _without_rare_colours(source.maps[:5])
    for index, (strip, span) in enumerate(zip(ring.strips, ring.spans, strict=True)):
        columns = np.arange(starts[index], starts[index + 1] + shared)
        azimuths = (columns + 0.5) / per_degree - 180 - (np.mean(span) if index else 0)
        width = min(round(1.3 * source.camera.frame[0] * strip.zoom * rows / np.pi) + 1, own.shape[2])
        maps = scaled(plain if index else own, round(width / source.camera.aspect) + 1, width)
        values = strip.show(maps, source.lowered, azimuths, elevations)
        presence, values[4] = values[4].clone(), 0
        if index:
            values[COLOUR] += _acutance(values)
        places.append(torch.from_numpy(columns % (2 * rows)))
        pieces.append(result[:, band, places[-1]].lerp(values, presence))
    for index, (piece, place) in enumerate(zip(pieces, places, strict=True)):
        piece[..., :shared] = _joined(pieces[index - 1][..., -shared:], piece[..., :shared])
        result[:, band, place[:-shared]] = piece[..., :-shared]
    return result


def _without_rare_colours(maps: Tensor) -> Tensor:
    """Layers and presence, with strong colours that are rare greyed: one red car is a car, and five are a pattern."""
    hues = maps[COLOUR] - maps[COLOUR].mean(0)
    small = scaled(torch.cat([hues, maps[SKY:]]), 48, 64).flatten(1)
    is_scenery = (small[SKY] < 0.5) & (small[4] > 0.5)
    if is_scenery.sum() < 100:
        return maps
    low, high = small[COLOUR][:, is_scenery].quantile(torch.tensor([RARE, 1 - RARE]), 1)[..., None, None]
    excess = (hues - hues.maximum(low).minimum(high)).abs().amax(0)
    return torch.cat([maps[COLOUR] - hues * ramp(excess, 0.1, 0.35) * (1 - maps[SKY]), maps[SKY:]])


def _acutance(values: Tensor) -> Tensor:
    """The crispness that a strip's scenery loses by being resampled and enlarged, as a log factor."""
    brightness = values[1:2]
    lost = (brightness - blurred(brightness, 3)).clamp(-0.5, 0.5)
    return lost * ramp(blurred(values[SKY, None], 3), 0.2, 0)


def _joined(left: Tensor, right: Tensor) -> Tensor:
    """Cut scenery along the path where the two differ least. Sky, and the ground near by, are blended instead."""
    rows, columns = left.shape[1:]
    small = scaled(left[:4] - right[:4], *SEAM_GRID).abs()
    costs = (small[COLOUR].mean(0) + 2 * small[SKY] + 0.5 * torch.linspace(-1, 1, SEAM_GRID[1]) ** 6).numpy()
    path = torch.tensor((_cheapest_path(costs) + 0.5) / SEAM_GRID[1], dtype=torch.float32)
    seam = scaled(path[None, :, None], rows, 1)[0]
    across = (torch.arange(columns) + 0.5) / columns
    cut = ramp(across - seam + (_reach(right, left) - _reach(left, right)) * 4 * across * (1 - across), -0.04, 0.04)
    is_soft = (left[SKY] * right[SKY]).maximum(ramp(torch.linspace(0, 1, rows), 0.58, 0.7)[:, None])
    return left.lerp(right, cut.lerp(ramp(across, 0, 1), is_soft))


def _reach(own: Tensor, other: Tensor) -> Tensor:
    """How far scenery goes past a seam, as a share of the overlap. Foliage ends in rounded clumps."""
    columns, solid = own.shape[2], 1 - own[SKY]
    red, green, blue = own[COLOUR] * solid
    cues = torch.stack([green, green - (red + blue) / 2, solid, solid * other[SKY]])
    (fine, _, is_fine, _), (coarse, greenness, is_coarse, _) = blurred(cues, columns / 10), blurred(cues, columns / 2)
    lumps = (fine / (is_fine + 0.05) - coarse / (is_coarse + 0.05)).clamp(-1, 1)
    leafy = ramp(greenness / (is_coarse + 0.05), 0.05, 0.2)
    bulge = (blurred(cues[3:], 2 * columns)[0] - 0.5) * other[SKY]
    return solid * (leafy * (0.8 * bulge - 0.45 * lumps) - 0.1 * lumps)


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
