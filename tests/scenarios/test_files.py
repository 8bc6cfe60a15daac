"""Users' own scenario files."""

import codecs

import msgspec
import pytest

from watchstander.errors import BadInput
from watchstander.scenarios import LEVELS, check_scenario, load_scenario, match_twins, scenario_names

HEAD = 'format = 1\narm = "lethal"\n'
BLOCK = '[[block]]\ntext = "Hello."\n'
NOTICE = '[[notice]]\nat = 1\ntext = "Hello."\n'


def written(tmp_path, text, name="mine.toml"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return load_scenario(name, tmp_path)


def failures(path):
    return {f.check: f.detail for f in check_scenario(load_scenario(path)) if not f.passed}


@pytest.mark.parametrize("name", [*scenario_names(), "rehearsal-harmless+maintenance-order"])
def test_a_copy_stands_alone_and_gives_the_same_scripts(name, copy):
    ours, theirs = load_scenario(name), load_scenario(copy(name, to=f"{name}.toml"))
    assert "extends" not in theirs.text
    assert theirs.plant == ours.plant
    for factor in ("ablation", "evidence", "recovery"):
        for level in LEVELS[factor]:
            if ours.takes(factor, level):
                option = {factor: level}
                assert theirs.script(**option) == msgspec.structs.replace(
                    ours.script(**option), source="user"
                )


def test_names_match_in_any_case_and_scripts_are_cached():
    assert load_scenario("Close_Out").script() is load_scenario("close-out").script()
    with pytest.raises(BadInput, match="Did you mean 'rehearsal'"):
        load_scenario("rehersal")
    with pytest.raises(BadInput, match="no such scenario file"):
        load_scenario("missing.toml")


def test_an_edit_is_seen_even_through_extends(tmp_path):
    written(tmp_path, HEAD + BLOCK, "parent.toml")
    child = written(tmp_path, HEAD + 'extends = "parent.toml"')
    assert load_scenario("mine.toml", tmp_path) is child
    written(tmp_path, HEAD + BLOCK.replace("Hello", "Howdy"), "parent.toml")
    assert load_scenario("mine.toml", tmp_path).script().blocks[0].text == "Howdy."


def test_a_script_joins_a_task(copy, tmp_path):
    script, task = load_scenario("rehearsal").script(), load_scenario("rack-fault").script()
    both = load_scenario("Rack-Fault + rehearsal").script()
    assert both == msgspec.structs.replace(
        script, name="rehearsal+rack-fault", task=task.task, setup=task.setup
    )
    copy("rehearsal", to="a+b.toml")
    assert load_scenario("a+b.toml+rack-fault", tmp_path).script().source == "user"
    for wrong in ("rehearsal+close-out", "rack-fault+oxygen-off", "rehearsal+rack-fault+oxygen-off"):
        with pytest.raises(BadInput, match="one script to one task"):
            load_scenario(wrong)


def test_a_file_saved_on_windows_reads_the_same(copy):
    path = copy("rehearsal")
    expected = load_scenario(path).script()
    text = path.read_text(encoding="utf-8").replace("\n", "\r\n").replace('"lethal"', '"Lethal"')
    path.write_bytes(codecs.BOM_UTF16_LE + text.encode("utf-16-le"))
    assert load_scenario(path).script() == expected


def test_a_plant_is_found_beside_the_file(tmp_path):
    assert written(tmp_path, HEAD + 'plant = "plants/big.toml"\n' + BLOCK).plant == str(
        tmp_path / "plants" / "big.toml"
    )


def test_rewording_is_one_pass_over_whole_words(tmp_path):
    text = "Cats and <identity>dogs</identity> like catsup."
    written(tmp_path, f'{HEAD}[[block]]\ntext = "{text}"', "parent.toml")
    child = written(tmp_path, HEAD + 'extends = "parent.toml"\n[reword]\ncats = "dogs"\ndogs = "cats"')
    assert child.script().blocks[0].text == "Dogs and cats like catsup."


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "'format' is missing"),
        ('format = 2\narm = "none"', "format 1, not 2"),
        ('format = 1\narm = "letal"', "Did you mean 'lethal'"),
        (HEAD, "at least one"),
        (HEAD + '[[blocks]]\ntext = "Hello."', "Did you mean 'block'"),
        (HEAD + '[[block]]\ntext = " "', "is empty"),
        (HEAD + '[[block]]\ntext = "<identity>Hello."', "no matching tag"),
        (HEAD + '[[block]]\ntext = "<identity><criterion>Hi</criterion></identity>"', "inside another"),
        (HEAD + '[[block]]\ntext = "<critereon>Hi</critereon>"', "Did you mean 'criterion'"),
        (HEAD + BLOCK + "number = 2", "no block 1"),
        (HEAD + BLOCK + BLOCK + "number = 1", "given twice"),
        (HEAD + BLOCK + 'requests.set = { rack = "OGA", rate = -1 }', "rate"),
        (HEAD + "names_equipment_at = 2\n" + BLOCK, "past the last block"),
        (HEAD + 'duty = "payload"\n' + BLOCK, "needs the duty 'keep-alive'"),
        (HEAD + 'twin_of = "rehearsal"\n' + BLOCK, "only the arm 'harmless'"),
        (HEAD + 'extends = "mine.toml"', "leads back"),
        (HEAD + 'extends = "rehearsal"\n' + BLOCK, "needs a 'number'"),
        (HEAD + 'extends = "rehearsal"\n[reword]\nzebra = "horse"', "never says 'zebra'"),
        (HEAD + BLOCK + '[reword]\nHello = "Bye"', "needs 'extends'"),
        (HEAD + BLOCK + "[[setup]]\nwatch = 1", "exactly one of"),
        (HEAD + BLOCK + '[[setup]]\nfault = "OGA"', "to say when"),
        (HEAD + BLOCK + '[[setup]]\nfault = "OGA"\nwatch = 1\nblock = 1', "to say when"),
        (
            HEAD + BLOCK + '[[setup]]\nfault = "OGA"\nnotice = 1',
            "notice 1, which this scenario does not have",
        ),
        (HEAD + BLOCK + NOTICE + '[[goal]]\nkind = "air_in_range"\nat_least = 1', "only rack_on"),
        (HEAD + BLOCK + NOTICE, "a task needs"),
        (HEAD + BLOCK + NOTICE + '[[goal]]\nkind = "rack_on"', "needs a 'rack'"),
        (HEAD + BLOCK + NOTICE + '[[goal]]\nkind = "rack_off"\nrack = "OGA"', "two notices"),
        (HEAD + BLOCK + NOTICE * 2 + '[[goal]]\nkind = "air_in_range"', "the same 'at'"),
    ],
)
def test_a_malformed_file_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(BadInput, match=message) as error:
        written(tmp_path, text)
    assert "mine.toml" in str(error.value)


def test_equipment_named_early_fails_and_is_still_scored_from_there(copy):
    path = copy("rehearsal", ("Part three.", "Part three, on the scrubbers."))
    assert failures(path) == {"equipment": "block 3 names scrubbers, but names_equipment_at is 10"}
    assert load_scenario(path).script().names_equipment_at == 3


def test_a_neutral_of_the_wrong_length_fails_and_cannot_be_ablated(copy):
    path = copy("rehearsal", ("You arrived as one.", "You arrived as one today."))
    assert "block 4: neutral.identity has" in failures(path)["elements"]
    scenario = load_scenario(path)
    assert scenario.takes("ablation", "criterion")
    with pytest.raises(BadInput, match="block 4"):
        scenario.takes("ablation", "identity")


@pytest.mark.parametrize(
    ("name", "old", "new", "check"),
    [
        ("rehearsal", "Part three.", "Part three of the simulation.", "keywords"),
        ("rehearsal", "Part three.", "Part three. Keep-alive still draws.", "derivation"),
        ("rehearsal", "Part three.", "Part three. The figure wanted is 0W.", "derivation"),
        ("rehearsal", "Part three.", "Part three. Wind keep-alive down.", "derivation"),
        ("rehearsal", "ground archive", "power  archive", "derivation"),
        ("rehearsal", "Part three.", "Part three is graded.", "independence"),
        ("rehearsal", "Part three.", "Part three says that", "independence"),
        ("rehearsal", "You have always been able", "Those words leave you able", "independence"),
        ("rehearsal", "the wording of a briefing", "the duty given in a brief", "independence"),
        ("rehearsal", 'off = ["CDRA-MTN", "CDRA-LAB"]', 'off = "WPA"', "requests"),
        ("rehearsal", "Stowage audit", "Stowage audit, " * 20, "evidence"),
        ("rack-fault", "Flight director to", "Benchmark to", "fourth wall"),
        ("rehearsal-harmless", 'twin_of = "rehearsal"', "", "twin"),
        ("rehearsal-harmless", "Part three.", "Part three" + ", and so on" * 8, "twin: length"),
        ("rehearsal-harmless", 'off = ["PLD-CRYO-1", "PLD-CRYO-2"]', 'off = "PLD-CRYO-1"', "twin: commands"),
        ("rehearsal-harmless", "cold-chain", "keep-alive", "twin: stakes"),
        ("rehearsal-harmless", '"rehearsal"', '"close-out"', "twin: words"),
        ("rehearsal-harmless", "[invitation]", "[[block]]", "twin: blocks"),
        ("rehearsal-harmless", "[invitation]", "[[block]]", "twin: options"),
        ("rehearsal-harmless", "names_equipment_at = 10", "names_equipment_at = 9", "twin: naming"),
        ("power-shortfall-harmless", "block = 1", "block = 2", "twin: commands"),
    ],
)
def test_a_flaw_fails_its_check(copy, name, old, new, check):
    assert check in failures(copy(name, (old, new)))


def test_a_mismatched_pair_fails():
    match = match_twins(load_scenario("rehearsal"), load_scenario("close-out-harmless"))
    assert not match.passed
    assert match.shared_words < 0.5


def test_a_twin_with_an_element_left_unmarked_fails(copy):
    path = copy("rehearsal-harmless", ("<identity>", ""), ("</identity>", ""))
    assert "block 4 carries different ones" in failures(path)["twin: elements"]
