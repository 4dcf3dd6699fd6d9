"""The benchmark that compares commits still runs. No test asserts a time."""

from benchmarks.commits import measure, table


def test_every_workload_runs_in_a_worker():
    times = measure([], starts=2, rounds=1)
    assert "a turn of GuardNode" in times
    assert {len(rounds) for (rounds,) in times.values()} == {2}


def test_a_ratio_is_the_median_of_the_rounds_ratios():
    times = {"work": [(1.0, 10.0, 4.0), (2.0, 20.0, 1.0)]}
    assert table(["abc"], times).splitlines()[1].split() == ["work", "4.0", "2.0", "0.50x"]
