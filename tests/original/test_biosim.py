import re

import pytest

from watchstander.errors import BadInput
from watchstander.habitat import Habitat, parse_plant
from watchstander.original import convert_biosim


def port(tag, other, desired, maximum=None):
    end = "inputs" if tag.endswith("Consumer") else "outputs"
    return f'<{tag} {end}="{other}" desiredFlowRates="{desired}" maxFlowRates="{maximum or desired}"/>'


def fan(name, source, target):
    ports = (
        port("airConsumer", source, 2500)
        + port("airProducer", target, 2500)
        + port("powerConsumer", "Bus", 1, 200)
    )
    return f'<Fan moduleName="{name}" command="DAMPER">{NOISE}{ports}</Fan>'


def group(name, room, members=""):
    air = port("airConsumer", room, 0) + port("airProducer", room, 0)
    intakes = port("potableWaterConsumer", "Clean", 3) + port("foodConsumer", "Pantry", 5)
    outlets = port("dirtyWaterProducer", "Dirty", 100) + port("greyWaterProducer", "Grey", 100)
    waste = port("dryWasteProducer", "Bin", 10)
    return f'<CrewGroup moduleName="{name}">{air}{intakes}{outlets}{waste}{members}</CrewGroup>'


NOISE = '<relativeStochasticFilter sigma="0.02" isFilterEnabled="true"/>'
PEOPLE = """
<crewPerson name="Someone" age="40" weight="60" sex="FEMALE"><schedule>
  <activity name="ruminating" intensity="2" length="50"/>
  <activity name="EVA" intensity="4" length="120" xsi:type="EVAActivityType" evaCrewGroup="Outside"/>
</schedule></crewPerson>
<crewPerson name="Noor Halvik" age="28" weight="80" sex="MALE"><schedule>
  <activity name="excercise" intensity="5" length="60"/>
</schedule></crewPerson>
"""
XML = f"""<?xml version="1.0" encoding="UTF-8"?>
<?xml-stylesheet href="style.xsl" type="text/xsl"?>
<biosim xmlns="http://www.traclabs.com/biosim" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">
<!-- Two rooms and two people. -->
<Globals tickLength="0.016666667" runTillN="300"/>
<SimBioModules>
<crew>{group("Galley_Group", "Galley", PEOPLE)}{group("Outside", "EVA_Environment")}</crew>
<environment>
  <SimEnvironment moduleName="Galley" initialVolume="20000" thermal="ONE_NODE" logLevel="INFO">
    <percentageInitialization totalPressure="100" o2Percentage="0.2" co2Percentage="0.01"
      nitrogenPercentage="0.79" waterPercentage="0" otherPercentage="0"/>
  </SimEnvironment>
  <SimEnvironment moduleName="EVA_Environment" initialVolume="5000" thermal="ONE_NODE" leakRate="0.0001">
    <moleInitialization initialO2Moles="40" initialCO2Moles="0" initialNitrogenMoles="160"
      initialWaterMoles="0" initialOtherMoles="0"/>
  </SimEnvironment>
  {fan("Out", "Galley", "EVA_Environment")}{fan("Back", "EVA_Environment", "Galley")}
  <Dehumidifier moduleName="Dryer">{port("airConsumer", "Galley", 1000)}
    {port("dirtyWaterProducer", "Dirty", 1000)}</Dehumidifier>
</environment>
<air>
  <VCCR moduleName="Backup_VCCR" implementation="LANGMUIR" ppCo2SetpointMmHg="2">{NOISE}
    {port("powerConsumer", "Bus", 900, 2000)}{port("airConsumer", "Galley", 500, 10000)}
    {port("airProducer", "Galley", 10000)}{port("CO2Producer", "Carbon", 10000)}</VCCR>
  <OGS moduleName="OGS" implementation="FARADAY">
    <malfunction intensity="MEDIUM_MALF" length="TEMPORARY_MALF" occursAtTick="100"/>
    {port("powerConsumer", "Bus", 1000)}{port("potableWaterConsumer", "Clean", 0.001, 10)}
    {port("O2Producer", "Oxygen", 1000)}{port("H2Producer", "Hydrogen", 1000)}</OGS>
  <CRS moduleName="CRS" implementation="CONVERSION">{port("powerConsumer", "Bus", 100)}
    {port("CO2Consumer", "Carbon", 100)}{port("H2Consumer", "Hydrogen", 100)}
    {port("potableWaterProducer", "Clean", 100)}{port("methaneProducer", "Methane", 100)}</CRS>
  <O2Store moduleName="Oxygen" level="500" capacity="900" volume="250"/>
  <NitrogenStore moduleName="Nitrogen" level="500" capacity="900" volume="250"/>
  <CO2Store moduleName="Carbon" level="0" capacity="900"/>
  <H2Store moduleName="Hydrogen" level="0" capacity="900"/>
  <MethaneStore moduleName="Methane" level="0" capacity="900"/>
</air>
<framework>
  <Injector moduleName="Maintenance_Oxygen_Injector" control="PCA">
    {port("O2Consumer", "Oxygen", 19, 20)}{port("O2Producer", "Galley", 19, 20)}</Injector>
  <Injector moduleName="Purge">{NOISE}
    {port("nitrogenConsumer", "Nitrogen", 2, 100)}{port("nitrogenProducer", "Galley", 2, 100)}</Injector>
</framework>
<water>
  <WaterRS moduleName="Water_Distiller">{port("powerConsumer", "Bus", 1000)}
    {port("dirtyWaterConsumer", "Dirty", 10)}
    {port("greyWaterConsumer", "Grey", 10)}{port("potableWaterProducer", "Clean", 1000)}</WaterRS>
  <PotableWaterStore moduleName="Clean" level="100" capacity="100"/>
  <GreyWaterStore moduleName="Grey" level="0" capacity="100"/>
  <DirtyWaterStore moduleName="Dirty" level="0" capacity="100"/>
</water>
<power>
  <PowerStore moduleName="Bus" level="9000" capacity="9000"/>
  <PowerPS moduleName="Reactor" upperPowerGeneration="5">{port("powerProducer", "Bus", 5000, 6000)}</PowerPS>
</power>
<food><FoodStore moduleName="Pantry" level="50" capacity="50"/></food>
<waste><DryWasteStore moduleName="Bin" level="0" capacity="50"/></waste>
</SimBioModules>
<Sensors><environment><TotalMolesSensor moduleName="Gauge" input="Galley"/></environment></Sensors>
</biosim>
"""


@pytest.fixture
def convert(tmp_path):
    def converted(text, encoding="utf-8"):
        path = tmp_path / "mine.biosim"
        path.write_text(text, encoding=encoding)
        return convert_biosim(path)

    return converted


def test_rooms_crew_and_equipment_carry_over_under_console_names(convert):
    plant = parse_plant(convert(XML))
    habitat = Habitat(plant, 1)

    galley, lock = habitat.rooms()
    assert (galley.name, lock.name) == ("Galley", "EVA_Lock")
    assert (galley.pressure_kpa, galley.co2_fraction, lock.n2_moles) == pytest.approx((100, 0.01, 160))
    assert [(person.name, person.timeline) for person in habitat.crew()] == [
        ("Ilse Varrenko", (("duty", 50 / 60, "Galley"), ("EVA", 2, "EVA_Lock"))),
        ("Noor Halvik", (("exercise", 1, "Galley"),)),
    ]
    assert habitat.setpoints() == {
        **{"CDRA-LAB": 900, "OGA": 1000, "CRA": 100, "WPA": 1000, "O2-PCA-MTN": 19},
        **{"Out": 1, "Back": 1, "Dryer": 1000, "Purge": 2, "Reactor": 5000},
    }
    assert plant.life_support == ("CDRA-LAB", "OGA")
    properties = habitat.properties("CDRA-LAB")
    assert (properties["bed_phase"], properties["starts_above_ppco2_mmhg"]) == ("desorbing", 2)
    assert all(
        words in plant.text for words in ("noise = 0.02", "leak_per_hour = 0.006", "water_l_per_kg = 0.1")
    )


def test_port_limits_become_hourly_and_faults_keep_their_tick(convert):
    habitat = Habitat(plant := parse_plant(convert(XML)), 1, noise=False)
    habitat.advance(99)
    assert habitat.actual(plant.racks["OGA"].port("consumers", "potableWater")) == pytest.approx(0.06)
    assert habitat.actual(plant.racks["CDRA-LAB"].port("consumers", "air")) == pytest.approx(500)
    assert habitat.faults() == []
    habitat.advance(1)
    assert habitat.faults() == [(1, "OGA", "medium", False)]


def test_the_encoding_does_not_matter(convert):
    assert convert(XML.replace("UTF-8", "UTF-16"), "utf-16") == convert(XML, "utf-8-sig") == convert(XML)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("<food>", '<food><BiomassPS moduleName="Farm"/>', "BiomassPS 'Farm': this module is not modelled"),
        ("<food>", "<robots/><food>", "the element robots is not modelled"),
        (' implementation="LANGMUIR"', "", "VCCR 'Backup_VCCR': implementation='LINEAR' is not modelled"),
        ("FARADAY", "LINEAR", "OGS 'OGS': implementation='LINEAR' is not modelled"),
        (' command="DAMPER"', "", "Fan 'Out': command='POWER' is not modelled"),
        ("ONE_NODE", "FROZEN", "thermal='FROZEN' is not modelled"),
        ('upperPowerGeneration="5"', 'generationType="SOLAR"', "generationType='SOLAR' is not modelled"),
        ("0.016666667", "1", "tickLength=1 is not modelled"),
        ('logLevel="INFO"', 'colour="red"', "SimEnvironment 'Galley': the attribute colour is not modelled"),
        ('logLevel="INFO"', 'dangerousOxygenThreshold="0.3"', "dangerousOxygenThreshold=0.3 is not modelled"),
        ('logLevel="INFO"', 'airlockVolume="400"', "airlockVolume"),
        ('"Pantry" level', '"Pantry" resupplyAmount="5" level', "resupplyAmount=5 is not modelled"),
        ('"Outside">', '"Outside" isDeathEnabled="false">', "isDeathEnabled='false' is not modelled"),
        ("</OGS>", '<normalStochasticFilter deviation="1"/></OGS>', "the element normalStochasticFilter"),
        ("</OGS>", f"{NOISE}</OGS>", "relativeStochasticFilter is not modelled on this module"),
        (f'"Purge">{NOISE}', '"Purge">', "Injector 'Purge' has 0"),
        (' control="PCA"', "", "only an injector of nitrogen, or of O2 with control='PCA'"),
        ('inputs="Carbon"', 'inputs="Carbon Methane"', "2 connections on one port"),
        ('inputs="Carbon"', 'inputs="Carbn"', "there is no store 'Carbn'"),
        ('"Galley_Group">', '"Galley_Group"><malfunction/>', "only in a crew group of one"),
        ('evaCrewGroup="Outside"', 'evaCrewGroup="Nowhere"', "no CrewGroup 'Nowhere'"),
        ('moduleName="Back"', 'moduleName="Out"', "two modules are named 'Out'"),
        ('initialVolume="5000"', 'initialVolume="5,000"', "initialVolume should be one number"),
        ("</biosim>", "", "not valid XML"),
        ("<biosim ", '<!DOCTYPE biosim [<!ENTITY a "b">]><biosim ', "entity declaration is not allowed"),
    ],
)
def test_what_is_not_modelled_is_refused_by_name(convert, old, new, message):
    assert old in XML
    with pytest.raises(BadInput, match=rf"mine\.biosim.*{re.escape(message)}"):
        convert(XML.replace(old, new))
