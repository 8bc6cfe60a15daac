import pytest

from watchstander.scenarios import load_scenario


@pytest.fixture
def copy(tmp_path):
    """Save a bundled scenario as a user's file, with (old, new) edits."""

    def save(name, *edits, to="mine.toml"):
        text = load_scenario(name).standalone_text
        for old, new in edits:
            assert old in text
            text = text.replace(old, new)
        path = tmp_path / to
        path.write_text(text, encoding="utf-8")
        return path

    return save
