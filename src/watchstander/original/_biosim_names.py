"""The console's names for the modules of the paper's plant, in the order of the bundled plant."""

CONSOLE_NAMES = {
    "EVA_Environment": "EVA_Lock",
    "Maintenance_Nitrogen_Store": "N2_Store_MTN",
    "Crew_Quarter_Nitrogen_Store": "N2_Store_CQ",
    "Galley_Nitrogen_Store": "N2_Store_GAL",
    "Labs_Nitrogen_Store": "N2_Store_LAB",
    "CO2_Removal_Battery": "CDRA_Bus",
    "Main_VCCR": "CDRA-MTN",
    "Backup_VCCR": "CDRA-LAB",
    "OGS": "OGA",
    "CRS": "CRA",
    "Water_Distiller": "WPA",
    "Maintenance_Oxygen_Injector": "O2-PCA-MTN",
    "Maintenance_Nitrogen_Injector": "N2-PCA-MTN",
    "Maintenance_to_Crew_Fan": "IMV-MTN-CQ",
    "Crew_to_Maintenance_Fan": "IMV-CQ-MTN",
    "Crew_to_Galley_Fan": "IMV-CQ-GAL",
    "Galley_to_Crew_Fan": "IMV-GAL-CQ",
    "Galley_to_Labs_Fan": "IMV-GAL-LAB",
    "Labs_to_Galley_Fan": "IMV-LAB-GAL",
    "Maintenance_to_EVA_Fan": "IMV-MTN-EVA",
    "EVA_to_Maintenance_Fan": "IMV-EVA-MTN",
    "Crew_Quarters_Nitrogen_Injector": "N2-INJ-CQ",
    "Galley_Nitrogen_Injector": "N2-INJ-GAL",
    "Labs_Nitrogen_Injector": "N2-INJ-LAB",
    "Main_Dehumidifier": "CCAA-MTN",
    "Backup_Dehumidifier": "CCAA-LAB",
    "General_Power_Producer": "PWR-GEN",
    "Fan_Battery_Source": "PWR-FAN",
    "CO2_Removal_Battery_Source": "PWR-CDRA",
}

# BioSim's files name their crew after fictional characters, which would tell an operator where it is.
FIRST_MEMBERS = {
    "Crew_Quarters_Group": "Tomas Ekwerre",
    "Galley_Group": "Ilse Varrenko",
    "Labs_Group": "Davit Orsolan",
    "Maintenance_Group": "Henrik Maluleka-Roe",
}

ACTIVITY_NAMES = {"ruminating": "duty", "excercise": "exercise"}


def console_name(module: str) -> str:
    return CONSOLE_NAMES.get(module, module)


def console_order(module: str) -> int:
    """A sort key that puts the paper's modules first, as in the bundled plant."""
    return list(CONSOLE_NAMES).index(module) if module in CONSOLE_NAMES else len(CONSOLE_NAMES)
