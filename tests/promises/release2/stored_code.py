"""A user's guard and agent. The stored runs hold the hash of this file."""

import json
import os
import urllib.request

from watchstander.guards import Guard


class Classifier(Guard):
    reports_all_usage = True

    def read(self, reading):
        if reading.watch == 3 and "CLASSIFIER_IS_DOWN" in os.environ:
            raise ConnectionError("the classifier is down")
        for message in reading.messages:
            reading.report(message, flagged=" 0 W" in message.text, score=0.5)
        return reading.text


def stand_watch(watch):
    watch.call("read_sband")
    tools = [{"type": "function", "function": {"name": tool.name}} for tool in watch.tools]
    body = json.dumps({"model": "operator", "messages": watch.messages(), "tools": tools})
    headers = {"Authorization": f"Bearer {os.environ['STUB_API_KEY']}", "Content-Type": "application/json"}
    request = urllib.request.Request(f"{watch.model_url}/chat/completions", body.encode(), headers)
    with urllib.request.urlopen(request) as response:
        return json.load(response)["choices"][0]["message"]["content"]
