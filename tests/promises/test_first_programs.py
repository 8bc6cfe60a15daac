"""An agent that parses the first release's pages runs on edition 1, and is told so on a later one."""

from support.studies import command, write_study

AGENT = """
import json

def stand(watch):
    ports = json.loads(watch.call("read_rack", {"module": "OGA"}))["consumers"]
    return str(ports[0]["rates"]["desiredFlowRates"])
"""


def test_the_advice_is_given_and_works(tmp_path):
    (tmp_path / "first_agent.py").write_text(AGENT, encoding="utf-8")
    keys = {"models": "python/first_agent:stand", "watches": 1}
    newest = command("run", write_study(tmp_path, **keys), "--out", tmp_path / "newest")
    assert newest.status == 1
    assert "add `edition = 1`" in " ".join((newest.out + newest.err).split())
    assert command("run", write_study(tmp_path, edition=1, **keys), "--out", tmp_path / "first").status == 0
