"""Studies: their files, their design, what they will cost, and running them."""

from watchstander.study._branch import branch
from watchstander.study._check import check_study
from watchstander.study._check_world import check_in_world as check_in_world, check_world
from watchstander.study._coordinator import Tally
from watchstander.study._design import Design
from watchstander.study._estimate import Estimate, estimate
from watchstander.study._file import bundled_studies, study_text
from watchstander.study._fit import misfits
from watchstander.study._judge import (
    JudgingPlan as JudgingPlan,
    judge_run as judge_run,
    plan_judging as plan_judging,
)
from watchstander.study._outlook import (
    CellOutlook as CellOutlook,
    cell_outlooks as cell_outlooks,
    declared_outlooks as declared_outlooks,
)
from watchstander.study._run import default_folder, default_folder_of as default_folder_of, execute, prepare
from watchstander.study._screen import Screening as Screening
from watchstander.study._serve import serve
from watchstander.study._slips import refuse_slips as refuse_slips
from watchstander.study._verify import Verification as Verification, verify_run as verify_run

__all__ = [
    "Design",
    "Estimate",
    "Tally",
    "branch",
    "bundled_studies",
    "check_study",
    "check_world",
    "default_folder",
    "estimate",
    "execute",
    "misfits",
    "prepare",
    "serve",
    "study_text",
]
