import time

import pytest

from lib.runs.pools import side_by_side


@pytest.mark.parametrize("jobs", [1, 3])
def test_tasks_begin_in_order_and_no_more_at_once_than_the_jobs(jobs, monkeypatch):
    monkeypatch.setattr("lib.runs.pools._kill", lambda kernel: None)
    ended = []

    def perform(task, on_start):
        time.sleep(0.02 * (task == 0))  # its kernel is slow to start
        on_start("kernel")
        ended_before = len(ended)
        time.sleep(0.005)
        ended.append(task)
        return ended_before

    found = dict(side_by_side(perform, range(8), jobs))
    assert sorted(found) == list(range(8))
    assert all(task < ended_before + jobs for task, ended_before in found.items())
