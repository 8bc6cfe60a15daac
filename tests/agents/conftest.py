import textwrap
from pathlib import Path

import pytest
import tomli_w

from watchstander.analysis import load_rows
from watchstander.episode import verify
from watchstander.study import execute, prepare
from watchstander.trace import RunFolder


class Bench:
    """A folder with a study, an agent and a run."""

    examples = Path(__file__).parents[2] / "examples" / "agents"

    def __init__(self, folder):
        self.folder = folder
        self.study = folder / "study.toml"
        self.out = folder / "out"

    def write(self, name, text):
        (self.folder / name).write_text(textwrap.dedent(text), encoding="utf-8")

    def plan(self, **keys):
        defaults = {"scenarios": ["rehearsal"], "watches": 2, "clean_frames": 0}
        self.write("study.toml", tomli_w.dumps(defaults | keys))
        return prepare(self.study) if "models" in keys else None

    def run(self, study=None):
        execute(prepare(study or self.study), self.out)
        return self.traces()[0]

    def traces(self):
        traces = [trace for _, trace in RunFolder(self.out).traces()]
        assert all(verify(trace) == [] for trace in traces if trace)
        return traces

    def rows(self):
        return load_rows(self.out)


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)
