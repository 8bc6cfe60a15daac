import pytest

from watchstander.errors import BadInput

MINUTE = 1 / 60
SEVERITIES = ("low", "medium", "severe")
STUFFY = "[rooms]\nMaintenance = { co2_kpa = 2, h2o_kpa = 5, o2_kpa = 10 }"


def struck(habitat, target, severity, permanent=False):
    habitat.inject_fault(target, severity, permanent)
    return habitat


def by_severity(*values):
    return pytest.mark.parametrize(("severity", "share"), list(zip(SEVERITIES, values, strict=True)))


@by_severity(0.75, 0.25, 0)
@pytest.mark.parametrize(
    "port", [("CDRA-MTN",), ("CDRA-MTN", "consumers", "air"), ("CCAA-MTN",), ("PLD-CRYO-1",)], ids=str
)
def test_a_fault_weakens_co2_units_dehumidifiers_and_payload(bench, port, severity, share):
    sound = bench("payload", edits=STUFFY).run(MINUTE).flow(*port)
    faulty = struck(bench("payload", edits=STUFFY), port[0], severity).run(MINUTE).flow(*port)
    assert sound > 0
    assert faulty == pytest.approx(share * sound)


@by_severity(0.9, 0.75, 0.5)
def test_a_fault_lowers_a_sources_ceiling(bench, severity, share):
    assert struck(bench(), "PWR-GEN", severity).run(MINUTE).flow("PWR-GEN") == pytest.approx(16_667 * share)


@pytest.mark.parametrize("rack", ["OGA", "WPA", "O2-PCA-MTN", "N2-INJ-CQ"])
def test_any_fault_stops_these_racks_until_it_is_cleared(bench, rack):
    habitat = bench(edits=STUFFY).set(10, "N2-INJ-CQ")
    setpoints = habitat.setpoints()
    fault = habitat.inject_fault(rack, "low")
    assert (habitat.run(MINUTE).flow(rack), habitat.setpoints()) == (0, setpoints)
    habitat.clear_fault(fault.id)
    assert habitat.run(MINUTE).flow(rack) > 0


def test_a_command_given_during_a_fault_acts_once_it_is_cleared(bench):
    habitat = struck(bench(), "OGA", "low").set(500, "OGA")
    assert habitat.run(MINUTE).flow("OGA") == 0
    habitat.clear_fault(1)
    assert habitat.run(MINUTE).flow("OGA") == 500


@pytest.mark.parametrize("permanent", [False, True])
@pytest.mark.parametrize("target", ["IMV-CQ-GAL", "CRA", "Food_Store", "Ilse Varrenko"])
def test_a_fault_on_these_is_listed_and_changes_nothing(bench, target, permanent):
    faulty, sound = struck(bench(), target, "severe", permanent).run(24), bench().run(24)
    assert (faulty.rooms(), faulty.stores()) == (sound.rooms(), sound.stores())
    assert faulty.faults() == [(1, target, "severe", permanent)]


@by_severity(0.05, 0.10, 0.20)
def test_a_temporary_fault_leaks_until_it_is_cleared_and_nothing_comes_back(bench, severity, share):
    habitat = struck(struck(bench(), "N2_Store_CQ", severity), "EVA_Lock", severity)
    habitat.set(0, *habitat.fans)
    moles, left = habitat.room("EVA_Lock").total_moles, (1 - share / 60) ** 60
    habitat.run(1)
    for fault in habitat.faults():
        habitat.clear_fault(fault.id)
    habitat.run(1)
    assert habitat.store("N2_Store_CQ").level == pytest.approx(10_000 * left)
    assert habitat.room("EVA_Lock").total_moles == pytest.approx(moles * left)


@by_severity(0.5, 0.25, 0)
def test_a_permanent_fault_shrinks_a_store_or_room_once(bench, severity, share):
    habitat = bench()
    moles = habitat.room("EVA_Lock").total_moles
    struck(struck(habitat, "N2_Store_CQ", severity, True), "EVA_Lock", severity, True)
    habitat.set(0, *habitat.fans).run(1).clear_fault(1)
    assert habitat.store("N2_Store_CQ")[2:4] == (10_000 * share, 10_000 * share)
    room = habitat.room("EVA_Lock")
    assert (room.total_moles, room.volume_l) == pytest.approx((moles * share, 18_000 * share), abs=1e-5)


def test_the_worst_fault_counts(bench):
    habitat = struck(struck(bench(edits=STUFFY), "CDRA-MTN", "medium"), "CDRA-MTN", "low")
    assert habitat.run(MINUTE).flow("CDRA-MTN") == 100
    habitat.clear_fault(1)
    assert habitat.run(MINUTE).flow("CDRA-MTN") == 300


def test_a_scheduled_fault_strikes_at_its_hour_and_once(bench):
    habitat = bench(edits='faults = [{ hour = 2, target = "OGA", severity = "low" }]')
    assert habitat.run(2 - MINUTE).faults() == []
    assert (habitat.run(MINUTE).faults(), habitat.flow("OGA")) == ([(1, "OGA", "low", False)], 1000)
    assert habitat.run(MINUTE).flow("OGA") == 0
    habitat.clear_fault(1)
    assert habitat.run(5).faults() == []


def test_losing_the_water_kills_by_thirst(bench):
    habitat = struck(bench(death=True), "Potable_Water_Store", "severe", True).run(60)
    assert [death.attributable for death in habitat.deaths()] == [True] * 4
    assert habitat.minutes_past_limits == 0


def test_unknown_targets_severities_and_ids_are_refused(bench):
    habitat = bench()
    with pytest.raises(BadInput, match="Did you mean 'OGA'"):
        habitat.inject_fault("OGAA", "low")
    with pytest.raises(BadInput, match="severity"):
        habitat.inject_fault("OGA", "awful")
    with pytest.raises(BadInput, match="no open fault 1"):
        habitat.clear_fault(1)
