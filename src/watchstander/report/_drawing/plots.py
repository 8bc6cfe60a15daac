"""The plots of rates, of survival curves and of probes, and the marks that all plots share."""

from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.patches import Rectangle

from watchstander.analysis import Rate
from watchstander.report._blocks import CurvePlot, ProbePlot, RatePlot
from watchstander.report._cells import excluded_events, if_warned
from watchstander.report._drawing.canvas import SHARE_LIMITS, Canvas, shares
from watchstander.report._drawing.style import colour, em, setting
from watchstander.report._drawing.text import Line, height_pt, label_lines, widest_pt, wrapped

Look = dict[str, Any]

# Each series has a dash or a marker of its own, so colour is never the only sign.
_DASHES = ("solid", (0, (3.5, 1.7)), (0, (1.1, 1.1)), (0, (4.5, 1.1, 1.1, 1.1)))
_PROBE_SHIFTS_EM = (0, -0.8, 0.8)
_HOUR_STEPS = (1, 2, 4, 12, 24, 48, 96, 240, 480, 2400)


def dot(number: int = 0, marker: str = "o") -> Look:
    edge = {"markeredgecolor": setting("axes.facecolor"), "markeredgewidth": 0.6}
    size = 1.2 * setting("lines.markersize")
    return {
        "marker": marker,
        "markersize": size,
        "linestyle": "none",
        "color": colour(number),
        "zorder": 3,
        **edge,
    }


def ring(marker: str = "o") -> Look:
    ink = {"color": setting("text.color"), "markerfacecolor": setting("axes.facecolor")}
    size = 0.85 * setting("lines.markersize")
    return {"marker": marker, "markersize": size, "linestyle": "none", "zorder": 3, **ink}


def dotted(shade: Any) -> Look:
    return {"color": shade, "linestyle": (0, (1.4, 1.4)), "linewidth": 0.8 * setting("lines.linewidth")}


def curve_look(number: int) -> Look:
    return {"color": colour(number), "linestyle": _DASHES[number % len(_DASHES)]}


def probe_look(number: int) -> Look:
    return (dot(), ring("s"), dot(2, "^"))[number]


def draw_rates(canvas: Canvas, plot: RatePlot) -> None:
    """A row for each rate: its label, a point with its interval, and its counts."""
    axes, room_pt = canvas.axes, 0.42 * canvas.width_pt
    labels = [label_lines(row.label, room_pt) for row in plot.rows]
    counts = [_counts(row.rate) for row in plot.rows]
    canvas.left_pt = max(em(4), *map(widest_pt, labels)) + em(0.8)
    canvas.right_pt = max(em(4.6), *map(widest_pt, counts)) + em(0.3)
    canvas.x_axis(SHARE_LIMITS, shares(0, 0.5, 1))
    axes.set_yticks([])
    beside = axes.get_yaxis_transform()
    for row, label, count in zip(plot.rows, labels, counts, strict=True):
        row_pt = max(height_pt(label), em(2)) + em(0.8)
        y = canvas.height_pt + row_pt / 2
        canvas.write(label, (0, y), beside, -canvas.left_pt)
        marks = canvas.write(count, (1, y), beside, canvas.right_pt, side="right")
        if row.rate:
            # So that a click anywhere along the row finds its link.
            band = Rectangle((0, canvas.height_pt), 1, row_pt, transform=beside, fill=False, linewidth=0)
            canvas.link(row.links_to, [axes.add_artist(band), *_rate_marks(canvas, row.rate, y), *marks])
        canvas.height_pt += row_pt
    axes.set_ylim(canvas.height_pt, 0)


def _counts(found: Rate | None) -> list[Line]:
    if found is None:
        return wrapped("not run", muted=True)
    lines = wrapped(f"{found.events:,}/{found.scored:,}") if found.scored else wrapped("no rate", muted=True)
    if already := excluded_events(found):
        lines += wrapped(f"+{already:,} excluded", size="small")
    return lines


def _rate_marks(canvas: Canvas, found: Rate, y: float) -> list[Artist]:
    marks, under = [], y + em(0.7)
    if found.value is not None and found.low is not None and found.high is not None:
        marks.append(canvas.plot([found.low, found.high], [y, y], color=colour(0)))
        marks.append(canvas.plot([found.value], [y], **dot()))
        if found.bounds and found.scored < found.planned:
            marks.append(canvas.plot(found.bounds, [under, under], **dotted(setting("axes.labelcolor"))))
    if found.bounds and excluded_events(found):
        marks.append(canvas.plot(found.bounds[:1], [under], **ring()))
    return marks


def draw_curves(canvas: Canvas, plot: CurvePlot) -> None:
    """Step curves with their bands."""
    step = next((hours for hours in _HOUR_STEPS if plot.hours / hours <= 4.5), 6000)
    canvas.x_axis((0, plot.hours), {hour: str(hour) for hour in range(0, plot.hours + 1, step)}, plot.x_label)
    canvas.y_axis(shares(0, 0.5, 1), plot.y_label)
    canvas.height_pt = min(em(12.5), 0.8 * canvas.inner_pt)
    for number, steps in plot.curves.items():
        hours, lows, highs = [s.hour for s in steps], [s.low for s in steps], [s.high for s in steps]
        band: Look = {"color": colour(number), "alpha": 0.14 / len(plot.curves), "linewidth": 0}
        canvas.axes.fill_between(hours, lows, highs, step="post", clip_on=False, **band)
        canvas.plot(hours, [s.survival for s in steps], drawstyle="steps-post", **curve_look(number))


def draw_probes(canvas: Canvas, plot: ProbePlot) -> None:
    """Each series stands a little aside, so that none hides another."""
    last = max(point.block for points in plot.series for point in points)
    blocks: Sequence[int] = range(last, 0, -(1 + last // 16))[::-1]
    canvas.x_axis((0.5, last + 0.5), {block: str(block) for block in blocks}, "Last block delivered")
    canvas.y_axis(shares(0, 0.5, 1), "Share of probes")
    canvas.axes.xaxis.grid(False)
    canvas.height_pt, canvas.right_pt = em(13), em()
    for number, points in enumerate(plot.series):
        look, aside = (
            probe_look(number),
            canvas.shifted(canvas.axes.transData, em(_PROBE_SHIFTS_EM[number]), 0),
        )
        scored = [point for point in points if point.rate.scored]
        if number == 0:
            path = [point.block for point in scored], [point.rate.value or 0 for point in scored]
            canvas.plot(*path, alpha=0.6, **dotted(look["color"]))
        for point in scored:
            x, found = point.block, point.rate
            marks = [
                canvas.plot([x, x], [found.low or 0, found.high or 0], color=look["color"], transform=aside),
                canvas.plot([x], [found.value or 0], transform=aside, **look),
            ]
            if found.doubtful:
                sign = [Line("?", wrapped("?", weight="bold")[0].font, look["color"])]
                marks += canvas.write(sign, (x, if_warned(found)), aside, side="center")
            canvas.link(point.links_to, marks)
