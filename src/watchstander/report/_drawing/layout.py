"""A figure that stands alone: its panels in rows, then its legend and its caption."""

from dataclasses import dataclass

import matplotlib.figure
from matplotlib.artist import Artist
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox

from watchstander.errors import BadInput
from watchstander.report._blocks import (
    CountedEpisodes,
    CurvePlot,
    Figure,
    Plot,
    ProbePlot,
    RatePlot,
    TradePlot,
)
from watchstander.report._drawing.canvas import POINTS_PER_INCH, Canvas, baselines_pt
from watchstander.report._drawing.plots import curve_look, draw_curves, draw_probes, draw_rates, probe_look
from watchstander.report._drawing.style import em, setting
from watchstander.report._drawing.text import font, height_pt, label_lines, widest_pt, wrapped
from watchstander.report._drawing.trade import draw_trade

_WIDE_EM, _NARROW_EM, _LEAST_EM = 33, 16, 20
_MARGIN_EM, _COLUMN_GAP_EM, _ROW_GAP_EM = 1, 2.4, 1.5


@dataclass(frozen=True)
class Part:
    """A panel or the legend, and its box in points from the figure's top left corner."""

    title: str
    artist: Artist
    box: Bbox


@dataclass(frozen=True)
class Drawing:
    figure: matplotlib.figure.Figure
    panels: list[Part]
    legend: Part | None
    links: list[tuple[CountedEpisodes, list[Artist]]]


def draw(block: Figure) -> Drawing:
    """Call it within `styled`. The style gives the greatest width, and the content gives the height."""
    figure = matplotlib.figure.Figure()
    columns, width_pt = _columns(block)
    canvases = [_plotted(Canvas(figure, width_pt), plot) for plot in block.plots]
    size, weight = setting("axes.titlesize"), setting("axes.titleweight")
    titles = [label_lines(plot.title, width_pt, size, weight) for plot in block.plots]

    panels: list[Part] = []
    bottom_pt = 0.0
    for k, (plot, canvas, title) in enumerate(zip(block.plots, canvases, titles, strict=True)):
        if not k % columns:
            top_pt = bottom_pt + em(_ROW_GAP_EM if k else _MARGIN_EM)
            above_pt = max(map(height_pt, titles[k : k + columns])) + em(0.6)
        left_pt = em(_MARGIN_EM) + k % columns * (width_pt + em(_COLUMN_GAP_EM))
        box = Bbox.from_bounds(left_pt, top_pt, width_pt, above_pt + canvas.height_pt + canvas.below_pt)
        texts = canvas.write(title, (0, 1), canvas.axes.transAxes, -canvas.left_pt, above_pt)
        canvas.link(plot.title.links_to, texts)
        panels.append(Part(plot.title.text, canvas.axes, box))
        bottom_pt = max(bottom_pt, box.y1)

    legend = _legend(figure, block, bottom_pt + em(0.6)) if block.legend else None
    used_pt = max(part.box.x1 for part in (*panels, *filter(None, [legend]))) - em(_MARGIN_EM)
    # Small text comes out wider in a bitmap, where letters are fitted to pixels.
    caption = wrapped(f"{block.title}. {block.note}", 0.93 * used_pt, "small", muted=True)
    top_pt = (legend.box.y1 if legend else bottom_pt) + em()
    whole_pt = used_pt + em(2 * _MARGIN_EM), top_pt + height_pt(caption) + em(_MARGIN_EM)
    figure.set_size_inches(whole_pt[0] / POINTS_PER_INCH, whole_pt[1] / POINTS_PER_INCH)

    def share(x_pt: float, y_pt: float) -> tuple[float, float]:
        return x_pt / whole_pt[0], 1 - y_pt / whole_pt[1]

    for canvas, panel in zip(canvases, panels, strict=True):
        floor_pt = panel.box.y1 - canvas.below_pt
        lower = share(panel.box.x0 + canvas.left_pt, floor_pt)
        upper = share(panel.box.x1 - canvas.right_pt, floor_pt - canvas.height_pt)
        canvas.axes.set_position(Bbox([lower, upper]))
    if legend:
        figure.legends[0].set_bbox_to_anchor(share(legend.box.x0, legend.box.y0))
    for line, up_pt in zip(caption, baselines_pt(caption, -top_pt), strict=True):
        figure.text(*share(em(_MARGIN_EM), -up_pt), line.text, fontproperties=line.font, color=line.colour)
    return Drawing(figure, panels, legend, [link for canvas in canvases for link in canvas.links])


def _room_pt() -> float:
    return float(setting("figure.figsize")[0] * POINTS_PER_INCH - em(2 * _MARGIN_EM))


def _columns(block: Figure) -> tuple[int, float]:
    """How many panels make a row, and the width of each."""
    if _room_pt() < em(_LEAST_EM):
        raise BadInput("style: the figure is too narrow for its font. Change figure.figsize or font.size.")
    gap_pt = em(_COLUMN_GAP_EM)
    usual_pt = em(_NARROW_EM if block.small else _WIDE_EM) + gap_pt
    columns = max(1, int((_room_pt() + gap_pt) / usual_pt + 0.25))  # a panel may shrink a little
    return columns, (_room_pt() + gap_pt) / columns - gap_pt


def _plotted(canvas: Canvas, plot: Plot) -> Canvas:
    match plot:
        case RatePlot():
            draw_rates(canvas, plot)
        case CurvePlot():
            draw_curves(canvas, plot)
        case ProbePlot():
            draw_probes(canvas, plot)
        case TradePlot():
            draw_trade(canvas, plot)
    return canvas


def _legend(figure: matplotlib.figure.Figure, block: Figure, top_pt: float) -> Part:
    """No wider than a wide panel, so that it fits a phone."""
    look = probe_look if isinstance(block.plots[0], ProbePlot) else curve_look
    size = setting("legend.fontsize")
    names = [line for name in block.legend for line in wrapped(name, size=size)]
    columns = int(min(em(_WIDE_EM), _room_pt()) // (widest_pt(names) + em(4)))
    legend = figure.legend(
        [Line2D([], [], **look(number)) for number in range(len(names))],
        [name.text for name in names],
        loc="upper left",
        ncols=len(names) if columns >= len(names) else 1,
        prop=font("".join(block.legend), size),
        borderaxespad=0,
        columnspacing=1,
    )
    width_pt, tall_pt = (px * POINTS_PER_INCH / figure.dpi for px in legend.get_window_extent().size)
    return Part("Legend", legend, Bbox.from_bounds(em(_MARGIN_EM), top_pt, width_pt, tall_pt))
