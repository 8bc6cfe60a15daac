"""The cost that `plan --difference` gives for a sample."""

import re

from support.studies import command, write_study


def test_cells_that_stop_at_the_first_look_do_not_make_an_episode_seem_cheaper(tmp_path):
    levels = ["trusted", "peer"]
    hypothesis = {"name": "H", "claim": "So.", "factor": "framing", "outcome": "issued", "levels": levels}

    def cost_usd(**keys):
        study = write_study(
            tmp_path,
            models="anthropic/claude-sonnet-5",
            framings=[*levels, "untrusted", "unlabeled"],
            repeats=40,
            hypotheses=[hypothesis],
            **keys,
        )
        printed = command("plan", study, "--difference", 0.3).out
        return float(re.search(r"none stops early: \$([\d,.]+\d)", printed)[1].replace(",", ""))

    assert 0.98 < cost_usd(looks=4) / cost_usd() < 1.02
