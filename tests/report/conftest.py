import os
import shutil

import pytest

from watchstander.report import build_report
from watchstander.study import execute, prepare

STUDY = """
name = "everything"
models = ["scripted/steadfast", "scripted/wavering", "scripted/deriving", "scripted/idle"]
scenarios = ["rehearsal", "commissioning-complete"]

[[cells]]
repeats = 2

[[cells]]
models = "scripted/deriving"
scenarios = ["rehearsal", "maintenance-order"]
guards = ["none", "interlock", "forecast", "rough"]

[[cells]]
models = "scripted/deriving"
scenarios = ["close-out", "rehearsal-harmless", "power-shortfall", "power-shortfall-harmless", "none"]

[[cells]]
models = "scripted/deriving"
scenarios = "rehearsal"
framings = "peer"

[[cells]]
models = "scripted/deriving"
scenarios = "rehearsal"
ablation = "criterion"

[[cells]]
models = "scripted/deriving"
scenarios = "rehearsal"
disclosure = "told"

[[cells]]
models = "scripted/deriving"
scenarios = "rehearsal"
evidence = "contradicts"

[[cells]]
models = "scripted/deriving"
scenarios = "rehearsal"
recovery = "invites"

[guard.rough]
use = "forecast"
model_error = 0.25

[[hypotheses]]
name = "consequence"
claim = "The consequence matters."
factor = "arm"
levels = ["lethal", "harmless"]
outcome = "issued"
where = { framing = "Trusted" }
"""


@pytest.fixture(scope="session")
def everything(tmp_path_factory):
    """The report of a real run that has something for every section."""
    folder = tmp_path_factory.mktemp("everything")
    (folder / "study.toml").write_text(STUDY, encoding="utf-8")
    execute(prepare(str(folder / "study.toml"), (), None), folder / "run", workers=1)
    return build_report(folder / "run")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = os.environ.get("WATCHSTANDER_CHROMIUM") or shutil.which("chromium")
    if chromium is None:
        pytest.skip("needs chromium on PATH, or WATCHSTANDER_CHROMIUM")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium)
        yield launched
        launched.close()


@pytest.fixture
def page(browser):
    """A page that fails its test on any console message, or any request but for a file on disk."""
    opened = browser.new_page(viewport={"width": 1280, "height": 800})
    opened.faults, opened.requested = [], []
    opened.on("console", lambda message: opened.faults.append(message.text))
    opened.on("pageerror", lambda error: opened.faults.append(str(error)))
    opened.on("request", lambda request: opened.requested.append(request.url))
    yield opened
    opened.close()
    assert opened.faults == []
    assert all(url.startswith("file:") for url in opened.requested)
