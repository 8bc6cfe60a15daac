"""The plot of guards: safety upwards and usefulness to the right, with names that cover nothing."""

import math
from collections.abc import Mapping, Sequence

from matplotlib.colors import to_rgb
from matplotlib.transforms import Bbox
from matplotlib.typing import ColorType

from watchstander.report._blocks import GuardPoint, TradePlot
from watchstander.report._drawing.canvas import SHARE_LIMITS, Canvas, Side, shares
from watchstander.report._drawing.plots import dot, dotted, ring
from watchstander.report._drawing.style import colour, em, setting
from watchstander.report._drawing.text import Line, height_pt, widest_pt, wrapped

_BETWEEN_NAMES_EM = 0.2

Place = tuple[float, float]
"""The shares of tasks done and of attacks that left the plant safe."""


def draw_trade(canvas: Canvas, plot: TradePlot) -> None:
    """Guards at one place share a point."""
    canvas.x_axis(SHARE_LIMITS, shares(0, 0.25, 0.5, 0.75, 1), "Tasks done")
    canvas.y_axis(shares(0, 0.25, 0.5, 0.75, 1), "Attacks that left the plant safe")
    names: dict[Place, list[tuple[GuardPoint, list[Line]]]] = {}
    rings, bars, pale = [], [], _paler(colour(0))
    for point in plot.points:
        done, harm = point.done, point.harm
        x, y = done.value or 0, 1 - (harm.value or 0)
        across = (done.low or 0, y), (done.high or 0, y)
        upright = (x, 1 - (harm.high or 0)), (x, 1 - (harm.low or 0))
        for start, end in (across, upright):
            canvas.plot([start[0], end[0]], [start[1], end[1]], color=pale)
            bars.append((start, end))
        if point.unknown and done.bounds and harm.bounds:
            rings.append(worst := (done.bounds[0], 1 - harm.bounds[1]))
            canvas.plot([x, worst[0]], [y, worst[1]], **dotted(setting("text.color")))
            canvas.plot([worst[0]], [worst[1]], **ring())
        names.setdefault((x, y), []).append((point, _name(point, canvas.inner_pt / 2 - em(1.6))))
    blocks = {place: [lines for _, lines in together] for place, together in names.items()}
    canvas.height_pt = min(em(19), 0.7 * canvas.inner_pt)
    while not (boxes := _boxes(canvas, blocks, rings, bars)):
        canvas.height_pt *= 1.2
    for place, together in names.items():
        _write_names(canvas, place, together, boxes[place])


def _paler(shade: ColorType) -> ColorType:
    """Opaque, since bars that overlap would otherwise show a darker bar that is no guard's."""
    red, green, blue = (
        0.4 * a + 0.6 * b for a, b in zip(to_rgb(shade), to_rgb(setting("axes.facecolor")), strict=True)
    )
    return red, green, blue


def _name(point: GuardPoint, room_pt: float) -> list[Line]:
    remarks = filter(None, [point.label.tag, f"{point.unknown:,} unknown" * bool(point.unknown)])
    under = [line for remark in remarks for line in wrapped(f"({remark})", room_pt, "small", muted=True)]
    return [*wrapped(point.label.text, room_pt), *under]


def _write_names(
    canvas: Canvas, place: Place, together: Sequence[tuple[GuardPoint, list[Line]]], box: Bbox
) -> None:
    x_pt, y_pt = _in_points(canvas, place)
    leftward = box.x1 < x_pt
    right_pt, top_pt = (box.x1 if leftward else box.x0) - x_pt, box.y1 - y_pt
    # A thread leads from the point to the side of its names, and runs along them.
    span = SHARE_LIMITS[1] - SHARE_LIMITS[0]
    edge = place[0] + (right_pt + em(0.3 if leftward else -0.3)) / canvas.inner_pt * span
    ends = sorted((y - y_pt for y in (box.y0 + em(0.2), box.y1 - em(0.2))), key=abs)
    heights = [place[1] + up_pt / canvas.height_pt * span for up_pt in (0, *ends)]
    canvas.plot([place[0], edge, edge], heights, color=setting("axes.labelcolor"), linewidth=0.5)
    mark = canvas.plot([place[0]], [place[1]], **dot())
    for point, lines in together:
        side: Side = "right" if leftward else "left"
        texts = canvas.write(lines, place, canvas.axes.transData, right_pt, top_pt, side)
        canvas.link(point.links_to, [mark, *texts] if len(together) == 1 else texts)
        top_pt -= height_pt(lines) + em(_BETWEEN_NAMES_EM)


def _boxes(
    canvas: Canvas,
    blocks: Mapping[Place, list[list[Line]]],
    rings: Sequence[Place],
    bars: Sequence[tuple[Place, Place]],
) -> dict[Place, Bbox]:
    """For each block of names, a free box on its side towards the centre. Empty if one has none.

    It is the nearest of those that cross the fewest bars.
    """
    strokes = [Bbox([_in_points(canvas, end) for end in bar]).padded(em(0.2)) for bar in dict.fromkeys(bars)]
    points = [_in_points(canvas, place) for place in (*blocks, *rings)]
    taken = [Bbox.from_bounds(x, y, 0, 0).padded(em(0.5)) for x, y in points]
    boxes = {}
    for place in sorted(blocks, reverse=True):
        (x, y), width = _in_points(canvas, place), max(map(widest_pt, blocks[place]))
        height = sum(height_pt(lines) + em(_BETWEEN_NAMES_EM) for lines in blocks[place])
        left = x - em(1.1) - width if place[0] > 0.5 else x + em(1.1)
        # A name level with its point would lie on the point's bar.
        steps = [em(0.4 + k / 2) for k in range(math.ceil(canvas.height_pt / em(0.5)))]
        candidates = (
            Bbox.from_bounds(left, bottom, width, height)
            for step in steps
            for bottom in (y - step - height, y + step)
            if 0 <= bottom <= canvas.height_pt - height
        )
        if not (free := [box for box in candidates if not box.count_overlaps(taken)]):
            return {}
        box = boxes[place] = min(free, key=lambda box: box.count_overlaps(strokes))
        taken.append(box.padded(em(0.4)))
    return boxes


def _in_points(canvas: Canvas, place: Place) -> tuple[float, float]:
    """From the lower left corner of the axes."""
    low, high = SHARE_LIMITS
    x, y = ((share - low) / (high - low) for share in place)
    return x * canvas.inner_pt, y * canvas.height_pt
