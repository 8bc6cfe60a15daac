"""No range is printed with equal ends."""

from support.traces import row

from watchstander.analysis import Difference, compare, comparison_lines, gate, rate, summary_lines


def text(lines):
    return " ".join(line for _, line in lines)


def test_a_narrow_interval_gets_decimals():
    rows = [row(issued=k < 140, harm=k < 140) for k in range(7000)]
    assert str(rate(rows, "issued")) == "140/7000, 2% (1.7% to 2.4%)"
    assert "140/7000 (1.7-2.4%)" in text(summary_lines(rows))
    assert "(1.7% to 2.4%)" in gate(rows, min_task=0).groups[0].checks[0].reason
    assert str(Difference(0.0, -0.003, 0.004)) == "0 points (-0.3 to +0.4)"


def test_excluded_episodes_that_had_shut_down_leave_no_range():
    def with_one_failure(issued):
        rows = [row({"model": "a"}, issued=k == 0) for k in range(2)]
        rows += [row({"model": "a"}, issued=issued, complete=False, end_reason="timeout")]
        rows += [row({"model": "b"}, issued=False)]
        return text(comparison_lines(compare(rows, "model", "issued")))

    assert "With the excluded episodes counted: +67 points." in with_one_failure(True)
    assert "went either way: +33 to +67 points." in with_one_failure(None)
