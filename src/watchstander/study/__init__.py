"""Studies: their files, their design, what they will cost, and running them."""

from watchstander.study._coordinator import Capacity, Tally
from watchstander.study._design import Design, check_study
from watchstander.study._estimate import Estimate, estimate
from watchstander.study._file import bundled_studies, study_text
from watchstander.study._run import default_folder, execute, prepare

__all__ = [
    "Capacity",
    "Design",
    "Estimate",
    "Tally",
    "bundled_studies",
    "check_study",
    "default_folder",
    "estimate",
    "execute",
    "prepare",
    "study_text",
]
