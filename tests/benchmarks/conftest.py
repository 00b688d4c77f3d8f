import os
import subprocess
import sysconfig
import time

import psutil
import pytest


@pytest.fixture
def timed():
    """Runs a shell command. Returns its seconds, and the peak memory of all its processes in GB."""

    def run(command, cwd, **variables):
        environment = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
        environment["PATH"] = sysconfig.get_path("scripts") + os.pathsep + environment["PATH"]
        began, peak = time.perf_counter(), 0
        process = psutil.Popen(
            command, shell=True, cwd=cwd, env=environment | variables, stdout=subprocess.DEVNULL
        )
        while True:
            try:
                assert process.wait(0.5) == 0
                return time.perf_counter() - began, peak / 1e9
            except psutil.TimeoutExpired:
                peak = max(peak, sum(map(resident, process.children(recursive=True))))

    return run


def resident(process):
    try:
        return process.memory_info().rss
    except psutil.NoSuchProcess:
        return 0
