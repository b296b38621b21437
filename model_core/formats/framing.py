"""What a picture's edges say: that it has a plain border, or that it goes all the way round."""

from dataclasses import dataclass

import numpy as np

from ..errors import SoldNetError

Box = tuple[float, float, float, float]  # left, top, right, bottom in u, v
WHOLE: Box = (0, 0, 1, 1)

MIN_SIDE = 16  # pixels
NOISE, CONTRAST = 4, 20  # sRGB levels: within a plain border, and between it and the picture
BLUR = 3  # pixels over which resizing and compression spread an edge
RINGING = 16  # pixels from an edge within which JPEG disturbs a border
MAX_DEPTH, MAX_HIDDEN_DEPTH = 0.45, 0.25  # of the picture's side
MAX_FRAMES = 3  # one inside another


@dataclass(frozen=True)
class _Margin:
    """The lines of one colour at a side of the picture."""

    depth: int
    edge: float  # how much of its length ends at once, in a straight line

    @property
    def is_cut(self) -> bool:
        return self.edge >= 0.3


def find_content(pixels: np.ndarray) -> Box:
    """The part of sRGB uint8 pixels inside any plain border or letterbox."""
    height, width = pixels.shape[:2]
    left, top, right, bottom = 0, 0, width, height
    for _ in range(MAX_FRAMES):
        before, after = _bars(pixels[top:bottom, left:right].swapaxes(0, 1))
        left, right = left + before, right - after
        above, below = _bars(pixels[top:bottom, left:right], before)
        top, bottom = top + above, bottom - below
        if not (above or before):
            break
    return left / width, top / height, right / width, bottom / height


def _bars(lines: np.ndarray, beside: int = 0) -> tuple[int, int]:
    """How many lines at each end are border. A sky or a ground can be plain too, but never both in one colour.

    `beside` is the border's depth on the other two sides, where it has any.
    """
    if min(lines.shape[:2]) < MIN_SIDE:
        return 0, 0
    lines = lines[:, :: max(1, lines.shape[1] // 256)]
    if np.abs(np.median(lines[0], 0) - np.median(lines[-1], 0)).max() > 2 * NOISE:
        return 0, 0
    first, last = _margin(lines), _margin(lines[::-1])
    if not (first.depth and last.depth):
        return 0, 0
    is_sky = first.depth > max(2 * last.depth, MAX_HIDDEN_DEPTH * len(lines))  # blown, down to a level horizon
    if first.is_cut and last.is_cut and not is_sky:
        return first.depth, last.depth
    # Where the picture has the border's colour at one end, the other sides tell how deep the border is.
    clear, hidden = (last, first) if is_sky or last.edge > first.edge else (first, last)
    if clear.edge < 0.6 or not clear.depth / 5 <= hidden.depth or clear.depth > MAX_HIDDEN_DEPTH * len(lines):
        return 0, 0
    depth = min(hidden.depth, clear.depth, beside or clear.depth)
    return (clear.depth, depth) if clear is first else (depth, clear.depth)


def _margin(lines: np.ndarray) -> _Margin:
    colour = np.median(lines[0], 0).astype(np.int16)
    limit = int(MAX_DEPTH * len(lines))
    distance = np.abs(lines[: limit + BLUR] - colour).max(2)
    plain = _leading(np.median(distance[:limit], 1) <= NOISE)  # the median passes over a caption
    unlike = (distance > CONTRAST).mean(1)
    depth = _leading(unlike[:limit] < 0.35)
    is_even = np.median(distance[0]) <= (3 * NOISE if depth < RINGING else NOISE)
    if not is_even or depth == limit or depth > plain + RINGING:
        return _Margin(plain, 0)
    before = unlike[max(depth - BLUR, 0)]
    edge = unlike[depth : depth + BLUR].max() - before if before < 0.15 else 0
    contrast = distance[depth : depth + BLUR].mean(1)
    depth += _leading(contrast < 0.8 * contrast[-1]) if edge else 0  # lines that are part border count as border
    return _Margin(depth, float(edge))


def _leading(flags: np.ndarray) -> int:
    """How many are true before the first that is not."""
    return len(flags) if flags.all() else int(flags.argmin())


def wraps_round(pixels: np.ndarray) -> bool:
    """Whether a picture is a whole sphere: twice as wide as high, with sides that join and ends drawn out to poles."""
    height, width = pixels.shape[:2]
    if abs(width / height - 2) > 0.03 or height < 2 * MIN_SIDE:
        return False

    def difference(column: int, other: int) -> float:
        return float(np.abs(pixels[:, column].astype(np.int16) - pixels[:, other]).mean())

    def detail(row: int) -> float:
        line = pixels[row].astype(np.int16)
        return float(np.abs(line[width // 128 + 1 :] - line[: -(width // 128 + 1)]).mean())

    reach = width // 16
    seam, near = difference(0, -1), (difference(0, 1) + difference(-1, -2)) / 2
    far = (difference(0, reach) + difference(-1, -1 - reach)) / 2
    joins = near > 0 and seam < 0.6 * far and seam < max(3 * near, 0.3 * far)
    middle = np.mean([detail(row) for row in range(height // 4, 3 * height // 4, max(1, height // 32))])
    return bool(joins and max(detail(0), detail(-1)) < 0.5 * middle)


def panorama_refusal(span: float) -> SoldNetError:
    return SoldNetError(
        f"it is a {span:.0f}° panorama, not a photo through a lens; "
        "export a flat view from it, or borrow the sun and sky of an HDR one"
    )
