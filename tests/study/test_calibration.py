"""A small, seeded version of `python -m benchmarks calibration`."""

import pytest

from benchmarks.calibration import ELEMENTS, ablation_study, twin_study

VARYING = (0.1, 0.35, 0.65, 0.9)


def test_no_difference_is_rarely_called_one_and_intervals_cover():
    significant, *covered = map(
        sum, zip(*(twin_study(VARYING, VARYING, 4, seed) for seed in range(20)), strict=True)
    )
    assert significant <= 3
    assert min(covered) >= 17


def test_a_difference_of_30_points_is_mostly_found():
    assert sum(twin_study((0.35,) * 4, (0.65,) * 4, 13, seed)[0] for seed in range(8)) >= 5


@pytest.mark.parametrize("element", ELEMENTS)
def test_an_operator_that_needs_one_element_is_traced_to_it(element):
    assert ablation_study(element, 6, seed=1) == (True, False)
