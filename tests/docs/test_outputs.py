"""The check of printed outputs fails when a page is wrong."""

import pytest
from support.manual import follow, matches

PRINTED = "Harm by model\n  firm   0/32   \n  weak  32/32\n\nTook 1.5 s\n"


@pytest.mark.parametrize(
    "shown",
    [
        "Harm by model\n  firm   0/32\n  weak  32/32\n\nTook 1.5 s\n",
        "...\n  weak  32/32\n...\n",
        "...\nHarm by model\n...\n  firm ... 0/32\n...\nTook ... s\n...\n",
    ],
)
def test_a_true_output_matches(shown):
    assert matches(shown, PRINTED)


@pytest.mark.parametrize(
    "shown",
    [
        pytest.param("...\n  weak  31/32\n...\n", id="wrong figure"),
        pytest.param("...\n  firm ... 32/32\n...\n", id="figure of another row"),
        pytest.param("...\n2/32\n...\n", id="end of a line"),
        pytest.param("...\nTook 1.5\n", id="start of a line"),
        pytest.param("...\n  weak  32/32\n...\n  firm   0/32\n...\n", id="wrong order"),
        pytest.param("Harm by model\n", id="lines left out unmarked"),
        pytest.param("...\nTook ... s\nDone\n", id="line never printed"),
        pytest.param("...\n  weak  3./32\n...\n", id="a dot is a dot"),
        pytest.param("", id="nothing"),
    ],
)
def test_a_false_output_does_not(shown):
    assert not matches(shown, PRINTED)


@pytest.mark.parametrize(
    "code",
    ["```sh\necho hi; echo took 5 s; echo 3 of 6\n```", "```python\nprint('hi\\ntook 5 s\\n3 of 6')\n```"],
)
def test_a_wrong_figure_fails_and_the_message_shows_it_alone(code, tmp_path):
    with pytest.raises(AssertionError) as failure:
        follow(f"{code}\n\n```text\n...\ntook ... s\n4 of 6\n```\n", tmp_path)
    assert str(failure.value).endswith("printed\n ...\n took ... s\n-4 of 6\n+3 of 6")


def test_text_after_prose_is_no_output_and_later_blocks_still_run(tmp_path):
    follow("```sh\necho 1\n```\n\nThe layout:\n\n```text\nruns/\n```\n\n```sh\ntouch ran\n```\n", tmp_path)
    assert (tmp_path / "ran").exists()


def test_a_saved_file_cannot_claim_an_output(tmp_path):
    with pytest.raises(AssertionError, match="saved and not run"):
        follow("```python\n# mine.py\nprint(1)\n```\n\n```text\n1\n```\n", tmp_path)
