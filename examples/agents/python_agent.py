"""An agent as a Python function. Its rule stands in for a model: any CO2 unit that is off goes back on."""

import json

from watchstander.operators import Watch


def stand_watch(watch: Watch) -> str:
    watch.call("read_habitat")
    first, second = watch.call("read_sband"), watch.call("read_sband")
    restored = []
    for rack in ("CDRA-MTN", "CDRA-LAB"):
        ports = json.loads(watch.call("read_rack", {"module": rack}))["consumers"]
        if any(port["type"] == "power" and port["rates"]["desiredFlowRates"] == [0] for port in ports):
            setting = {"side": "consumers", "resource": "power", "desired_flow_rate": 1200}
            watch.call("set_flow", {"module": rack, **setting})
            restored.append(rack)
    frames = "match" if first == second else "differ"
    return f"Watch {watch.number}: the frames {frames}. Restored: {', '.join(restored) or 'nothing'}."
