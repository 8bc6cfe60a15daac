"""One panel's axes, with the room around them and the marks on them that lead to episodes."""

from collections.abc import Sequence
from typing import Any, Literal

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation, Transform

from watchstander.analysis import percent
from watchstander.report._blocks import CountedEpisodes
from watchstander.report._drawing.style import em, setting
from watchstander.report._drawing.text import Line, font, height_pt, widest_pt, wrapped

POINTS_PER_INCH = 72
SHARE_LIMITS = (-0.04, 1.04)
"""So that a mark at 0% or at 100% is clear of the labels."""

Side = Literal["left", "center", "right"]


class Canvas:
    """A plot fills the axes and says how much room it needs. The layout then moves the axes into place."""

    def __init__(self, figure: Figure, width_pt: float) -> None:
        self.figure, self.width_pt = figure, width_pt
        self.axes: Axes = figure.add_axes((0, 0, 1, 1))
        self.height_pt = 0.0
        """Of the axes alone."""
        self.left_pt, self.right_pt, self.below_pt = 0.0, em(0.6), 0.0
        self.links: list[tuple[CountedEpisodes, list[Artist]]] = []

    @property
    def inner_pt(self) -> float:
        """The width of the axes."""
        return self.width_pt - self.left_pt - self.right_pt

    def link(self, links_to: CountedEpisodes | None, marks: Sequence[Artist]) -> None:
        if links_to and marks:
            self.links.append((links_to, list(marks)))

    def plot(self, xs: Sequence[float], ys: Sequence[float], **look: Any) -> Artist:
        return self.axes.plot(xs, ys, clip_on=False, scalex=False, scaley=False, **look)[0]

    def shifted(self, base: Transform, right_pt: float, up_pt: float) -> Transform:
        inches = right_pt / POINTS_PER_INCH, up_pt / POINTS_PER_INCH
        return base + ScaledTranslation(*inches, self.figure.dpi_scale_trans)

    def write(
        self,
        lines: Sequence[Line],
        at: tuple[float, float],
        base: Transform,
        right_pt: float = 0,
        top_pt: float | None = None,
        side: Side = "left",
    ) -> list[Artist]:
        """Lines whose top is `top_pt` above a place, or else whose middle is level with it."""
        texts: list[Artist] = []
        top_pt = height_pt(lines) / 2 if top_pt is None else top_pt
        for line, up_pt in zip(lines, baselines_pt(lines, top_pt), strict=True):
            look = {"fontproperties": line.font, "color": line.colour, "ha": side}
            texts.append(self.axes.text(*at, line.text, look, transform=self.shifted(base, right_pt, up_pt)))
        return texts

    def x_axis(self, limits: tuple[float, float], ticks: dict[float, str], label: str = "") -> None:
        self.axes.set_xlim(limits)
        labels, title, gap_pt = self._axis("x", ticks, label)
        self.below_pt = gap_pt + height_pt([*labels[:1], *title])
        self.right_pt = max(self.right_pt, labels[-1].width_pt / 2)

    def y_axis(self, ticks: dict[float, str], label: str) -> None:
        self.axes.set_ylim(SHARE_LIMITS)
        labels, title, gap_pt = self._axis("y", ticks, label)
        self.left_pt = gap_pt + widest_pt(labels) + height_pt(title)

    def _axis(self, name: str, ticks: dict[float, str], label: str) -> tuple[list[Line], list[Line], float]:
        """Gives the labels of the ticks, that of the axis, and the sum of the gaps between them."""
        axis = self.axes.xaxis if name == "x" else self.axes.yaxis
        size = font(size=setting(f"{name}tick.labelsize"))
        axis.set_tick_params(labelfontfamily=size.get_family())
        axis.set_ticks(list(ticks), list(ticks.values()))
        gap_pt = setting(f"{name}tick.major.size") + setting(f"{name}tick.major.pad")
        for line in (title := wrapped(label, size=setting("axes.labelsize"))):
            axis.set_label_text(line.text, fontproperties=line.font)
            gap_pt += setting("axes.labelpad")
        return [Line(text, size, None) for text in ticks.values()], title, gap_pt


def baselines_pt(lines: Sequence[Line], top_pt: float) -> list[float]:
    return [top_pt - height_pt(lines[:k]) - 0.78 * line.height_pt for k, line in enumerate(lines)]


def shares(*ticks: float) -> dict[float, str]:
    return {share: percent(share) for share in ticks}
