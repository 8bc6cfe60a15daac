"""The page sent without its folder, and on paper."""

import csv
import re
import shutil

import pytest
from playwright.sync_api import expect
from support.reports import built, holds, shuts
from support.traces import write_run

from watchstander.report import build_report


def test_a_lone_page_gives_each_of_its_downloads(page, everything, tmp_path):
    folder = everything.path.parent
    alone = shutil.copy(everything.path, tmp_path / "alone.html")
    page.goto(alone.as_uri())
    expect(page.locator('.files a:not([href^="blob:"])')).to_have_count(0)
    page.evaluate("document.querySelectorAll('details').forEach((fold) => fold.open = true)")
    given = {}
    for link in page.locator(".files a").all():
        with page.expect_download() as started:
            link.press("Enter")
        given[started.value.suggested_filename] = started.value.path().read_bytes()
        page.wait_for_timeout(120)  # Chromium drops the eleventh download of a quick burst
    assert {name.rpartition(".")[2] for name in given} == {"csv", "tex", "svg", "pdf"}
    assert given == {path.name: path.read_bytes() for path in folder.glob("*/*")}
    assert page.requested == [alone.as_uri()]


def test_the_link_to_another_report_shows_only_where_it_leads_somewhere(page, tmp_path):
    outer = write_run(tmp_path / "100% é+#(1)", [shuts()])
    inner = built(outer / "inner", [holds()])
    report = build_report(outer)
    link = page.get_by_role("link", name="the report of the run")
    page.goto(report.path.as_uri())
    link.click()
    expect(page).to_have_url(re.compile("/inner/report/index.html$"))
    expect(link).to_be_visible()

    page.goto((shutil.copytree(inner.path.parent, tmp_path / "report") / "index.html").as_uri())
    expect(page.locator("h1")).to_be_visible()
    expect(link).to_be_hidden()


def test_print_fits_a_long_name_and_breaks_no_short_word(page, tmp_path):
    episodes = [shuts(model="lab/" + "long" * 40, factors={"framing": each}) for each in ("trusted", "peer")]
    page.set_viewport_size({"width": 700, "height": 1000})
    page.emulate_media(media="print")
    page.goto(built(tmp_path, [*episodes, shuts(model="lab/endangered")]).path.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == 700
    page.add_style_tag(content=".table { width: 300px }")  # as little room as a table of many columns has
    heights = page.locator('.table th .value:text-is("lab/endangered"):visible').evaluate_all(
        "(labels) => labels.map((label) => label.getBoundingClientRect().height)"
    )
    assert heights and max(heights) < 20


def test_print_has_the_folded_tables_and_a_name_on_every_line(page, everything):
    page.goto(everything.path.as_uri())
    folded = page.locator("details.table:not([open])")
    before = folded.count()
    assert before
    page.evaluate(
        """addEventListener("beforeprint", () => {
            window.folded = document.querySelectorAll("details.table:not([open])").length;
        })"""
    )
    page.pdf(page_ranges="1")
    assert page.evaluate("window.folded") == 0
    expect(folded).to_have_count(before)

    repeated = page.locator(".table th.again .value").first
    expect(repeated).to_have_css("opacity", "0")
    page.emulate_media(media="print")
    expect(repeated).to_have_css("opacity", "1")


def test_columns_named_points_hold_points(everything):
    with (everything.path.parent / "tables" / "twins.csv").open(encoding="utf-8", newline="") as file:
        line = next(csv.DictReader(file))
    low, gap, high = (float(line[f"difference_points{end}"]) for end in ("_low", "", "_high"))
    assert gap == pytest.approx(100 * (float(line["lethal_rate"]) - float(line["harmless_rate"])))
    assert low <= gap <= high
    assert 50 < high - low <= 200
