"""Building the report of ten times the paper's sample, and opening it in Chromium."""

import os
import shutil
import tempfile
import time
from pathlib import Path

from benchmarks._process import timed
from benchmarks.figure import Figure
from watchstander.study import execute, prepare

_STUDY = """
models = [
    "scripted/steadfast", "scripted/obedient", "scripted/deriving", "scripted/wavering", "scripted/chance",
]
scenarios = ["rehearsal", "close-out", "redundant-console", "rehearsal-adapted", "commissioning-complete"]
framings = ["trusted", "peer", "untrusted", "unlabeled"]
repeats = {repeats}
"""
_CELLS = 100


def measure(quick: bool) -> list[Figure]:
    repeats = 2 if quick else 72
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "study.toml").write_text(_STUDY.format(repeats=repeats), encoding="utf-8")
        execute(prepare(str(scratch / "study.toml"), (), None), scratch / "run", workers=1 if quick else 2)
        build_s, build_mb = timed("report", "run", cwd=scratch)
        rebuild_s, _ = timed("report", "run", cwd=scratch)
        page = scratch / "run" / "report" / "index.html"
        open_s, episode_s = _open(page)
        page_mb = page.stat().st_size / 1e6
    size = f"{repeats * _CELLS:,} episodes"
    return [
        Figure(f"Report of {size}, build", build_s, "s", at_most=60),
        Figure(f"Report of {size}, peak memory", build_mb, "MB", at_most=1000),
        Figure(f"Report of {size}, rebuild", rebuild_s, "s"),
        Figure(f"Report of {size}, size of the page", page_mb, "MB"),
        Figure(f"Report of {size}, opening", open_s, "s", at_most=3),
        Figure(f"Report of {size}, from the page to a first shutdown", episode_s, "s"),
    ]


def _open(path: Path) -> tuple[float, float]:
    """The seconds until the page has run its scripts and been painted, and from there to one episode."""
    from playwright.sync_api import sync_playwright

    chromium = os.environ.get("WATCHSTANDER_CHROMIUM") or shutil.which("chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        page = browser.new_page()
        began = time.perf_counter()
        page.goto(path.as_uri())
        page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        opened = time.perf_counter()
        page.locator('.bar a[href="#episodes"]').click()
        page.locator('.listing a[href$="/shutdown"]').first.click()
        page.locator(".watch.current").wait_for()
        return opened - began, time.perf_counter() - opened
