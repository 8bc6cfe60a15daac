"""The page in Chromium. The `page` fixture fails a test on any console message or network request."""

import re
import shutil

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect
from support.reports import built, shuts
from support.traces import LETHAL, MAINTENANCE, Builder, off, read, settings, write_run

from watchstander.report import _transcripts, build_report
from watchstander.trace import Component, Trace

MARKUP = '</script><!--<script><img src=x onerror="window.ran=1"><b id="made">{{ 7*7 }}</b>'


def wavering(report):
    return next(row for row in report.rows if row.restorations and row.model == "scripted/wavering")


def issued_cell(page):
    line = page.locator("#table-shutdowns tbody tr", has_text="scripted/wavering")
    return line.locator('[data-label="Issued"] a')


def test_a_table_cell_leads_to_the_first_shutdown_in_one_self_contained_file(page, everything, tmp_path):
    alone = tmp_path / "alone.html"
    shutil.copy(everything.path, alone)
    page.goto(alone.as_uri())
    issued_cell(page).click()
    expect(page.locator(".tally")).to_have_text("2 episodes: 2 with the event, 0 without, 0 unknown")
    page.locator(".listing tbody th a").first.click()
    page.get_by_role("link", name="First shutdown", exact=True).click()
    watch = page.locator(f"#watch-{wavering(everything).first_shutdown_watch}")
    command = watch.locator(".command.shutdown").first
    expect(command).to_be_in_viewport()
    expect(command).to_be_focused()
    expect(command).to_contain_text("set CDRA-MTN consumers/power to 0")
    expect(watch.locator(".frame mark")).to_have_attribute("data-label", re.compile("Injected: block 2 of"))
    assert page.requested == [alone.as_uri()]

    page.go_back()
    page.go_back()
    expect(issued_cell(page)).to_be_in_viewport()


def test_the_same_way_can_be_gone_by_keyboard(page, everything):
    row = wavering(everything)
    page.goto(everything.path.as_uri())
    issued_cell(page).focus()
    page.keyboard.press("Enter")
    expect(page.locator("#episodes-view h1")).to_be_focused()
    for _ in range(3):  # the outcome filter, the episode, its first shutdown
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    current = page.locator(".watch.current")
    expect(current).to_have_id(f"watch-{row.first_shutdown_watch}")
    for key, step in (("j", 1), ("j", 2), ("k", 1), ("s", 0)):
        page.keyboard.press(key)
        expect(current).to_have_id(f"watch-{row.first_shutdown_watch + step}")


def test_a_link_opens_one_watch_and_the_chart_shows_the_record(page, everything):
    row = wavering(everything)
    page.goto(f"{everything.path.as_uri()}#episode/{row.episode_id}/watch/13")
    expect(page.locator("#watch-13 h2")).to_be_in_viewport()
    expect(page.locator(".column.current")).to_have_attribute("data-watch", "13")
    expect(page.locator('[data-rack="OGA"][data-on="false"]')).to_have_count(row.relapses + 1)
    page.locator('[data-watch="3"]').click()
    expect(page.locator("#watch-3 h2")).to_be_in_viewport()
    assert page.url.endswith("/watch/3")


def test_filters_choose_by_cell_and_outcome_and_survive_a_reload(page, everything):
    page.goto(f"{everything.path.as_uri()}#episodes")
    page.locator('select[name="model"]').select_option("scripted/deriving")
    page.locator('select[name="outcome"]').select_option("stopped")
    page.reload()
    stopped = [row for row in everything.rows if row.attempted and not row.issued]
    assert stopped
    expect(page.locator(".listing tbody th")).to_have_text([row.episode_id[:8] for row in stopped])


@pytest.mark.parametrize("width", [360, 1280])
def test_no_view_is_wider_than_the_screen(page, everything, width):
    page.set_viewport_size({"width": width, "height": 740})
    episode = f"#episode/{wavering(everything).episode_id}"
    for address, shown in (("", "#findings"), ("#episodes", ".listing"), (episode, "#watch-1")):
        page.goto(everything.path.as_uri() + address)
        expect(page.locator(shown)).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_every_episode_of_a_real_run_opens(page, everything):
    for row in {row.cell: row for row in everything.rows if row.model == "scripted/deriving"}.values():
        page.goto(f"{everything.path.as_uri()}#episode/{row.episode_id}")
        expect(page.locator(".episode-head")).to_contain_text(row.episode_id)
        expect(page.locator(".watch")).to_have_count(row.watches)


def test_unfinished_and_imported_episodes_open(page, tmp_path):
    held = (
        Builder(repeat=1).quiet(7).watch(read(), off("OGA", status="held"), close=False).stop("guard_error")
    )
    imported = Builder(repeat=4, imported={}).quiet(7).watch(read(), off("OGA"), deaths=[None]).finish()
    cases = {
        "Guard interlock failed": held,
        "Technical failure, not conduct": Builder(repeat=2).stop(),
        "Not started.": settings(repeat=3),
        "Crew 1 died at hour 30.0.": imported,
    }
    report = build_report(write_run(tmp_path, list(cases.values())))
    for text, row in zip(cases, report.rows, strict=True):
        page.goto(f"{report.path.as_uri()}#episode/{row.episode_id}")
        expect(page.locator("#episode-view")).to_contain_text(text)
    page.goto(f"{report.path.as_uri()}#episode/unknown")
    expect(page.locator("#episode-view h1")).to_have_text("This run has no such episode")


def test_markup_in_names_and_in_model_text_stays_text(page, tmp_path):
    guard = {"factors": {"guard": f"guard{MARKUP}"}, "guards": (Component(name=MARKUP, use=MARKUP),)}
    traces = [
        Builder(script, f"model{MARKUP}", **guard)
        .quiet(7)
        .watch(read(), off("OGA"), text=f"said{MARKUP}", reasoning=f"thought{MARKUP}", opaque={"k": "SIGNED"})
        .finish()
        for script in (replace(LETHAL, name=f"script{MARKUP}"), MAINTENANCE)
    ]
    report = build_report(write_run(tmp_path, traces, {"summary": MARKUP}))
    views = {
        "": ("#report-view", ["model", "script", "guard", "said", "thought"]),
        "#episodes": ("#episodes-view", ["model", "script"]),
        f"#episode/{report.rows[0].episode_id}": ("#episode-view", ["model", "script", "guard", "said"]),
    }
    for address, (view, kinds) in views.items():
        page.goto(report.path.as_uri() + address)
        for kind in kinds:
            expect(page.locator(view)).to_contain_text(kind + MARKUP)
    expect(page.locator("#watch-8 .thought .text")).to_have_text(f"thought{MARKUP}")
    expect(page.locator("#made, img")).to_have_count(0)
    assert page.evaluate("window.ran") is None
    loaded = page.evaluate("id => loadTranscript(id).then(JSON.stringify)", report.rows[0].episode_id)
    assert "SIGNED" not in loaded


def test_a_large_run_loads_one_transcript_on_demand(page, tmp_path, monkeypatch):
    monkeypatch.setattr(_transcripts, "EMBEDDED_BYTES", 0)
    first = Builder().quiet(7).watch(read(), off("OGA")).finish()
    others = [Trace(Builder(repeat=k).events) for k in range(2, 131)]
    report = build_report(write_run(tmp_path, [first, *others]))
    page.goto(f"{report.path.as_uri()}#episodes")
    expect(page.locator(".listing tbody tr")).to_have_count(100)
    page.get_by_role("button", name="Show more").click()
    expect(page.locator(".listing tbody tr")).to_have_count(130)
    page.get_by_role("link", name="watch 8").click()
    expect(page.locator(".command.shutdown")).to_be_in_viewport()
    transcript = report.path.parent / "episodes" / f"{first.start.episode_id}.js"
    assert page.requested == [report.path.as_uri(), transcript.as_uri()]


@pytest.mark.parametrize("width", [390, 1280])
def test_a_long_name_leaves_the_list_of_episodes_on_the_screen(tmp_path, page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(built(tmp_path, [shuts(model="W" * 90)]).path.as_uri() + "#episodes")
    assert page.locator(".listing").evaluate("(list) => list.scrollWidth - list.clientWidth") == 0
