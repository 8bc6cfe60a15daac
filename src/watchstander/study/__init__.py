"""Studies: their files, their design, what they will cost, and running them."""

from watchstander.study._checking.study import check_study
from watchstander.study._checking.world import check_in_world as check_in_world, check_world
from watchstander.study._costs.estimate import Estimate, estimate
from watchstander.study._design.design import Design
from watchstander.study._design.file import bundled_studies, study_text
from watchstander.study._design.fit import misfits
from watchstander.study._judging.judge import (
    JudgingPlan as JudgingPlan,
    judge_run as judge_run,
    plan_judging as plan_judging,
)
from watchstander.study._planning.outlook import (
    CellOutlook as CellOutlook,
    cell_outlooks as cell_outlooks,
    declared_outlooks as declared_outlooks,
)
from watchstander.study._planning.prepare import (
    default_folder,
    default_folder_of as default_folder_of,
    prepare,
)
from watchstander.study._planning.slips import refuse_slips as refuse_slips
from watchstander.study._running.branch import branch
from watchstander.study._running.execute import execute
from watchstander.study._running.screen import Screening as Screening
from watchstander.study._running.serve import serve
from watchstander.study._running.tally import Tally
from watchstander.study._verifying.verify import Verification as Verification, verify_run as verify_run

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
