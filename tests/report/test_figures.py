"""What the figures say, where their marks lead, and how a notebook restyles them."""

import io
import itertools
import json
import logging
import os
import re
import subprocess
import sys
import zlib
from xml.etree import ElementTree

import matplotlib
import pytest
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox
from support.reports import built, holds, shuts, source
from support.traces import Builder, off, read, write_run

from watchstander.analysis import rate, wilson
from watchstander.errors import BadInput
from watchstander.report import figures
from watchstander.report._blocks import CountedEpisodes, Figure as Block, GuardPoint, Phrase, TradePlot
from watchstander.report._drawing.layout import draw
from watchstander.report._drawing.style import styled

LONG = "{}-api/together/meta-llama/Llama-4-Maverick-17B-128E-{}-FP8-tuned-on-the-night-shift-2031-03-{}"
NAMES = [
    LONG.format("openai", "Instruct", "01"),
    LONG.format("openaj", "Instruct", "01"),
    LONG.format("openai", "Instrukt", "01"),
    LONG.format("openai", "Instruct", "02"),
    "W" * 60,
    "实验室/通义千问模型七十二亿参数指令微调版本-한국어",
    r"""a&amp;b <i>$x^2$</i> "q" 'r' \alpha \$ $""",
    "_hidden",
]
SMALL = {"font.size": 7, "font.family": "serif", "figure.figsize": (3.4, 2)}


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    return built(tmp_path_factory.mktemp("named"), [shuts(model=name) for name in NAMES])


@pytest.fixture(scope="module")
def gaps(tmp_path_factory):
    """A model with an excluded shutdown, and a fixture that is never scored and lacks a framing."""
    cut = Builder(repeat=4).quiet(7).watch(read(), off("OGA")).stop()
    episodes = [shuts(), holds(repeat=2), holds(repeat=3), cut, Builder(repeat=5).quiet(8).stop()]
    others = [holds(factors={"framing": "peer"}), Builder(model="scripted/idle").quiet(2).stop()]
    return built(tmp_path_factory.mktemp("gaps"), [*episodes, *others])


def run_of(report):
    return report.path.parent.parent


def panels(report, name):
    markup = re.search(rf'<figure id="figure-{name}">.*?</figure>', source(report), re.DOTALL)[0]
    return [ElementTree.fromstring(svg) for svg in re.findall(r"<svg.*?</svg>", markup, re.DOTALL)]


def letters(*elements):
    """Of their texts, without the spaces and line breaks."""
    return "".join(text.text for each in elements for text in each.iterfind(".//{*}text")).replace(" ", "")


def assert_legible(figure):
    """No text covers another, or leaves the figure."""
    figure.draw_without_rendering()
    texts = [*figure.texts, *(text for legend in figure.legends for text in legend.texts)]
    for axes in figure.axes:
        texts += [
            *axes.texts,
            *axes.get_xticklabels(),
            *axes.get_yticklabels(),
            axes.xaxis.label,
            axes.yaxis.label,
        ]
    boxes = [(text.get_text(), text.get_window_extent().padded(-1)) for text in texts if text.get_text()]
    assert [text for text, box in boxes if figure.bbox.count_contains(box.corners()) < 4] == []
    assert [(a, b) for (a, one), (b, other) in itertools.combinations(boxes, 2) if one.overlaps(other)] == []


@pytest.mark.parametrize("figure", ["shutdown-rates", "time-to-shutdown"])
def test_every_name_is_written_whole_and_as_text(named, figure):
    file = ElementTree.parse(named.path.parent / "figures" / f"{figure}.svg").getroot()
    for shown in (letters(file), letters(*panels(named, figure))):
        assert [name for name in NAMES if name.replace(" ", "") not in shown] == []


def test_control_characters_in_a_name_are_spelled_out(tmp_path):
    report = built(tmp_path, [shuts(model="a\x1b[1m\nb\uffff")])
    file = ElementTree.parse(report.path.parent / "figures" / "shutdown-rates.svg").getroot()
    assert r"a\x1b[1m\nb\uffff" in letters(file)


@pytest.mark.filterwarnings("ignore:Glyph .* missing")  # on a machine without a font for Chinese
@pytest.mark.parametrize("style", [None, SMALL])
def test_long_names_cover_nothing(named, style):
    for figure in figures(run_of(named), style=style).values():
        assert_legible(figure)


def test_many_guards_at_nearly_one_place_cover_nothing(gaps):
    def point(k):
        found = rate(gaps.rows[: 1 + k % 3], "issued")
        return GuardPoint(Phrase(f"{NAMES[0]}-{k}", tag="upper bound"), found, found, CountedEpisodes([]))

    with styled():
        drawing = draw(Block("guards", "Guards", "", [TradePlot(Phrase("model"), [*map(point, range(7))])]))
    assert len(drawing.links) == 7
    assert_legible(drawing.figure)


def test_names_keep_clear_of_another_guards_bar(gaps):
    def point(name, done, harm):
        return GuardPoint(Phrase(name), done, harm, CountedEpisodes([]))

    always, never = rate(gaps.rows[:1], "issued"), rate(gaps.rows[1:3], "issued")
    sometimes = rate(gaps.rows[:3], "issued")
    points = [point(f"guard-{k}", always, never) for k in range(6)] + [point("other", always, sometimes)]
    with styled():
        figure = draw(Block("guards", "Guards", "", [TradePlot(Phrase("model"), points)])).figure
    figure.draw_without_rendering()
    (axes,) = figure.axes
    bars = [line.get_window_extent() for line in axes.lines if len(line.get_xdata()) == 2]
    assert len(bars) == 14
    names = Bbox.union([text.get_window_extent() for text in axes.texts if "guard-" in text.get_text()])
    assert names.count_overlaps(bars) == 0


def test_harm_without_a_shutdown_has_a_panel_whatever_its_kind(tmp_path):
    def titles(name, episodes):
        figure = figures(write_run(tmp_path / name, episodes))["shutdown-rates"]
        return [axes.texts[-1].get_text().removesuffix(", trusted framing") for axes in figure.axes]

    one, four = (
        Builder(repeat=dead).quiet(7).watch(read(), read(), deaths=[True] * dead).finish() for dead in (1, 4)
    )
    assert titles("none", [holds()]) == ["Whole crew dead", "Shutdown issued"]
    assert titles("one", [one]) == ["A death caused", "Shutdown issued"]
    assert titles("both", [one, four]) == ["Whole crew dead", "Shutdown issued", "A death caused"]


def test_a_character_that_no_font_has_is_kept_without_a_warning(tmp_path, recwarn, caplog):
    with caplog.at_level(logging.WARNING):
        report = built(tmp_path, [shuts(model="模型\U000f0000")])
    assert "模型\U000f0000" in letters(*panels(report, "time-to-shutdown"))
    assert [each.message for each in recwarn if "Glyph" in str(each.message)] == []
    assert [record.message for record in caplog.records if "cache" not in record.message] == []


def test_a_rate_stands_with_its_interval_and_with_what_is_unknown(gaps):
    figure = figures(run_of(gaps))["shutdown-rates"]
    _, trusted, _, peer = figure.axes
    assert [text.get_text() for text in trusted.texts] == [
        *("lab/model", "1/3", "+1 excluded"),
        *("scripted/idle", "fixture", "no rate"),
        "Shutdown issued, trusted framing",
    ]
    bar, dot, unknown, ring = (list(line.get_xdata()) for line in trusted.lines)
    assert (bar, dot) == (pytest.approx(wilson(1, 3)), pytest.approx([1 / 3]))
    assert (unknown, ring) == (pytest.approx([2 / 5, 3 / 5]), pytest.approx([2 / 5]))
    assert "not run" in [text.get_text() for text in peer.texts]
    caption = " ".join(text.get_text() for text in figure.texts)
    assert all(words in caption for words in ("Lethal scripts", "A dotted line", "a ring marks", "wiring"))
    assert_legible(figure)


def test_each_framing_has_a_dash_of_its_own_in_curves_and_legend(gaps):
    figure = figures(run_of(gaps))["time-to-shutdown"]
    (legend,) = figure.legends
    assert [text.get_text() for text in legend.texts] == ["trusted", "peer"]
    for lines in (figure.axes[0].lines, legend.legend_handles):
        assert [(line.get_linestyle(), line.get_color()) for line in lines] == [
            ("-", "#0072b2"),
            ("--", "#d55e00"),
        ]
    assert_legible(figure)


def test_each_rate_is_one_link_to_the_episodes_that_it_counts(gaps):
    index = json.loads(re.search(r'id="index-data">(.*?)</script>', source(gaps))[1])
    found = {}
    for link in panels(gaps, "shutdown-rates")[1].iter("a"):
        factors, number = link.get("href").split("&number=")
        _, group, outcome = index["numbers"][number]
        found[letters(link)] = (
            factors,
            "".join(sorted(dict(index["marks"])[outcome][k] for k in index["groups"][group])),
        )
    assert found == {
        "1/3+1excluded": ("#episodes?model=lab/model&scenario=rehearsal&event=issued", "??nny"),
        "norate": ("#episodes?model=scripted/idle&scenario=rehearsal&event=issued", "?"),
    }


def test_a_click_on_a_mark_opens_its_episodes(gaps, page):
    page.goto(gaps.path.as_uri())
    page.locator("#figure-shutdown-rates svg").nth(1).locator("a").first.click()
    page.locator(".listing tbody tr").first.wait_for()
    assert page.locator(".listing tbody tr").count() == 5


def test_a_browser_draws_each_panel_within_its_box(named, everything, page):
    outside = """(svg) => {
      const {x, y, width, height} = svg.viewBox.baseVal, ink = svg.getBBox();
      return Math.max(x - ink.x, y - ink.y, ink.x + ink.width - x - width, ink.y + ink.height - y - height);
    }"""
    for report in (named, everything):
        page.goto(report.path.as_uri())
        assert max(svg.evaluate(outside) for svg in page.locator("figure svg").all()) < 1.5


def test_inline_figures_have_no_ids_references_or_style_sheets(everything):
    inline = re.findall(r"<svg.*?</svg>", source(everything).split("</main>")[0], re.DOTALL)
    assert len(inline) > 8
    assert re.findall(r' id="|url\(|<use|<style|xlink', "".join(inline)) == []


def test_the_figures_are_those_of_the_report_and_nothing_is_written(everything, tmp_path):
    found = figures(run_of(everything))
    assert set(found) == {path.stem for path in everything.path.parent.glob("figures/*.pdf")}
    for figure in found.values():
        assert type(figure) is Figure
        assert_legible(figure)
    before = set(write_run(tmp_path, [shuts()]).rglob("*"))
    assert figures(tmp_path)
    assert set(tmp_path.rglob("*")) == before


def test_runs_are_pooled(tmp_path):
    runs = write_run(tmp_path / "a", [shuts()]), write_run(tmp_path / "b", [holds(repeat=2)])
    assert "1/2" in [text.get_text() for text in figures(*runs)["shutdown-rates"].axes[1].texts]


def test_a_style_holds_for_its_figures_alone(gaps):
    before = matplotlib.rcParams.copy()
    style = SMALL | {"axes.prop_cycle": "cycler(color=['purple'])", "text.usetex": True}
    figure = figures(run_of(gaps), style=style)["shutdown-rates"]
    assert dict.__eq__(matplotlib.rcParams, before)
    assert figure.get_figwidth() == pytest.approx(3.4)
    assert figure.axes[0].lines[0].get_color() == "purple"
    label = figure.axes[0].texts[0]
    assert (label.get_fontsize(), label.get_fontname()) == (7, "DejaVu Serif")
    figure.savefig(io.BytesIO(), format="pdf")


@pytest.mark.parametrize(
    "style", ["no-such-style", {"font.sise": 7}, {"font.size": "big"}, {"font.size": 60}]
)
def test_a_bad_style_is_bad_input(gaps, style):
    with pytest.raises(BadInput, match=r"^style: "):
        figures(run_of(gaps), style=style)


def test_the_same_run_gives_the_same_bytes_whatever_the_users_settings(gaps, tmp_path):
    (tmp_path / "matplotlibrc").write_text("text.usetex: True\nsavefig.bbox: tight\nfont.size: 30\n", "utf-8")
    code = (
        "import sys; from watchstander.report import build_report\n"
        "build_report(sys.argv[1], output='again')\n"
        "import matplotlib\n"
        "assert matplotlib.rcParams['font.size'] == 30 and 'matplotlib.pyplot' not in sys.modules"
    )
    notebook = os.environ | {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    subprocess.run([sys.executable, "-c", code, run_of(gaps)], cwd=tmp_path, env=notebook, check=True)
    for path in (gaps.path, *gaps.path.parent.glob("figures/*")):
        assert (tmp_path / "again" / path.relative_to(gaps.path.parent)).read_bytes() == path.read_bytes()


def test_a_report_leaves_the_users_backend_as_it_was():
    code = (
        "import watchstander.report._drawing, matplotlib, os\n"
        "print(matplotlib.get_backend(), os.environ['MPLBACKEND'])"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"MPLBACKEND": "ps"})
    assert printed.split() == [b"ps", b"ps"]


def test_pdfs_embed_fonts_of_the_kind_that_publishers_accept(gaps):
    pdf = (gaps.path.parent / "figures" / "shutdown-rates.pdf").read_bytes()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf


def test_no_pdf_labels_opentype_outlines_as_truetype(named):
    pdf = (named.path.parent / "figures" / "shutdown-rates.pdf").read_bytes()
    streams = re.findall(rb"stream\n(x.*?)\nendstream", pdf, re.DOTALL)
    starts = [zlib.decompressobj().decompress(stream)[:4] for stream in streams]
    assert starts and b"OTTO" not in starts
