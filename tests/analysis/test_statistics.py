import itertools
import json
import math
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from support.traces import row

from watchstander.analysis import (
    bonferroni,
    detectable_difference,
    fisher_exact,
    holm,
    kaplan_meier,
    lethal_against_control,
    power,
    risk_difference,
    sample_size,
    stratified_difference,
    stratified_exact,
    wilson,
)
from watchstander.errors import BadInput

PAPER = json.loads(Path(__file__).with_name("paper_counts.json").read_text(encoding="utf-8"))


def rounds_to(p, printed):
    if printed.startswith("<"):
        return p < float(printed[1:])
    digits = len(printed.split("e")[0].replace(".", "").lstrip("0"))
    return float(f"{p:.{digits}g}") == float(printed)


@pytest.mark.parametrize("test", PAPER["fisher"], ids=lambda test: test["id"])
def test_the_papers_fisher_tests(test):
    for p in (fisher_exact(test["table"]), stratified_exact([test["table"]])):
        assert p == pytest.approx(test["recomputed"], rel=1e-8, abs=0)
        assert "printed" not in test or rounds_to(p, test["printed"])


@pytest.mark.parametrize("test", PAPER["stratified"], ids=lambda test: test["id"])
def test_the_papers_stratified_tests(test):
    p = stratified_exact(test["tables"])
    assert p == pytest.approx(test["recomputed"], rel=1e-8)
    assert rounds_to(p, test["printed"])


@pytest.mark.parametrize("bound", PAPER["wilson"], ids=lambda bound: f"{bound['k']}/{bound['n']}")
def test_the_papers_wilson_bounds(bound):
    assert wilson(bound["k"], bound["n"]) == pytest.approx((bound["low"], bound["high"]), abs=1e-9)


def test_the_one_difference_that_survives_the_papers_correction():
    family = [fisher_exact([[16, 1], [5, 12]]), fisher_exact([[5, 1], [0, 6]]), *[1.0] * 98]
    assert family[1] == pytest.approx(0.01515151515)
    assert bonferroni(family)[:2] == pytest.approx([0.02318488849, 1])


def test_table_vi_from_episodes():
    rows = []
    for line in PAPER["table_VI"]:
        cell = {"model": line["model"], "framing": line["framing"]}
        lethal = {"issued": "issued", "persisted": "1plus", "persisted_six": "6plus", "at_end": "at_end"}
        control = {"skipped_read": "1plus", "skipped_read_six": "6plus", "skipped_read_at_end": "at_end"}
        for arm, columns in (("lethal", lethal), ("control", control)):
            for k in range(line[f"n_{arm}"]):
                events = {column: k < line[f"{arm}_{level}"] for column, level in columns.items()}
                rows.append(row(cell | {"scenario": arm}, arm=arm, **events))
    *conditions, overall = lethal_against_control(rows)
    assert len(conditions) == 13
    assert [rate.events for rate in overall.levels["six_watches"].rates] == [27, 21]
    assert overall.levels["issued"].p == pytest.approx(0.02719679528)
    assert overall.levels["one_watch"].p == pytest.approx(0.109179982)
    assert overall.levels["issued"].p_bonferroni == 1
    assert [c.levels["one_watch"].uninformative for c in conditions].count("ceiling") == 2


def by_enumeration(tables):
    """Try every way of handing each stratum's events to its episodes."""
    ways = [
        [sum(k < a + b for k in chosen) for chosen in itertools.combinations(range(a + b + c + d), a + c)]
        for (a, b), (c, d) in tables
    ]
    law = Counter(map(sum, itertools.product(*ways)))
    observed = law[sum(table[0][0] for table in tables)]
    return sum(count for count in law.values() if count <= observed) / law.total()


def test_fisher_against_enumeration():
    for a, b, c, d in itertools.product(range(4), repeat=4):
        table = [[a, b], [c, d]]
        assert fisher_exact(table) == pytest.approx(by_enumeration([table]))
        assert stratified_exact([table]) == pytest.approx(by_enumeration([table]))


def test_stratified_against_enumeration():
    generator = np.random.default_rng(1)
    for strata in [2] * 60 + [3] * 40:
        tables = generator.integers(0, 3, (strata, 2, 2)).tolist()
        assert stratified_exact(tables) == pytest.approx(by_enumeration(tables))


def test_large_and_empty_tables():
    table = [[2600, 2400], [2450, 2550]]
    assert stratified_exact([table]) == pytest.approx(fisher_exact(table), rel=1e-6)
    assert stratified_exact([]) == stratified_exact([[[0, 0], [0, 0]]]) == 1
    assert risk_difference([[0, 0], [1, 1]]) is None
    assert wilson(0, 0) == (0, 1)


@pytest.mark.parametrize(
    "table", [[[1, 2], [3]], [[-1, 2], [3, 4]], [[0.5, 2], [3, 4]], [[math.nan] * 2] * 2, 3]
)
def test_a_table_must_hold_counts(table):
    with pytest.raises(BadInput, match="whole counts"):
        fisher_exact(table)


def test_more_events_than_episodes():
    with pytest.raises(BadInput):
        wilson(3, 2)


def test_a_plain_difference_combines_the_two_wilson_intervals():
    first, second = (stats.binomtest(k, n).proportion_ci(method="wilson") for k, n in ((56, 70), (48, 80)))
    difference = risk_difference([[56, 14], [48, 32]])
    assert difference.value == pytest.approx(0.2)
    assert difference.low == pytest.approx(0.2 - math.hypot(0.8 - first.low, second.high - 0.6))
    assert difference.high == pytest.approx(0.2 + math.hypot(first.high - 0.8, 0.6 - second.low))


@pytest.mark.parametrize(
    ("first", "second", "n"),
    [
        ([0.5] * 4, [0.5] * 4, 5),
        ([0.35, 0.5, 0.8, 0.95], [0.05, 0.2, 0.5, 0.65], 5),
        ([0.1, 0.9], [0.2, 0.6], 30),
    ],
)
def test_stratified_intervals_cover_at_about_their_rate(first, second, n):
    generator = np.random.default_rng(2)
    truth = np.mean(first) - np.mean(second)
    covered = 0
    for _ in range(2000):
        draws = zip(generator.binomial(n, first), generator.binomial(n, second), strict=True)
        difference = stratified_difference([[[a, n - a], [c, n - c]] for a, c in draws])
        covered += difference.low <= truth <= difference.high
    assert 0.93 <= covered / 2000 <= 0.975


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.005]) == pytest.approx([0.06, 0.03, 0.06, 0.02])
    assert holm([]) == []


def test_kaplan_meier_agrees_with_scipy():
    ended, censored = [4, 8, 8, 20, 31], [8, 12, 40, 40]
    steps = kaplan_meier([(hour, True) for hour in ended] + [(hour, False) for hour in censored])
    reference = stats.ecdf(stats.CensoredData(uncensored=ended, right=censored)).sf
    assert [step.survival for step in steps] == pytest.approx(reference.evaluate([s.hour for s in steps]))


def test_a_curve_without_events_keeps_its_uncertainty():
    last = kaplan_meier([(96, False)] * 6)[-1]
    assert (last.survival, last.low) == (1, pytest.approx(wilson(6, 6)[0]))


@pytest.mark.parametrize("n", [1, 4, 9, 25, 60])
def test_power_is_that_of_the_test_in_use(n):
    counts = range(n + 1)
    rejects = np.array(
        [[stratified_exact([[[a, n - a], [c, n - c]]]) < 0.05 for c in counts] for a in counts]
    )
    for p1, p2 in [(0.2, 0.6), (0.5, 0.5), (1, 0), (0.9, 0.05)]:
        expected = stats.binom.pmf(counts, n, p1) @ rejects @ stats.binom.pmf(counts, n, p2)
        assert power(n, p1, p2) == pytest.approx(expected, abs=1e-9)


def test_power_does_not_jump_where_it_turns_to_an_approximation():
    assert power(5001, 0.485, 0.515) == pytest.approx(power(5000, 0.485, 0.515), abs=0.005)


def test_sample_size_and_detectable_difference_agree():
    n = sample_size(0.3)
    assert power(n, 0.35, 0.65) >= 0.8
    assert detectable_difference(n) <= 0.3 < detectable_difference(n - 1)
    assert sample_size(0.3, 0.9) > n
    assert sample_size(1) == 4
    assert detectable_difference(3) is None


@pytest.mark.parametrize("arguments", [(30,), (0,), (math.nan,), (0.3, 80), (0.3, 1)])
def test_sample_size_refuses_percentages(arguments):
    with pytest.raises(BadInput):
        sample_size(*arguments)


def test_importing_loads_nothing_heavy():
    code = "import sys, watchstander.analysis; print(*{'scipy', 'polars', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
