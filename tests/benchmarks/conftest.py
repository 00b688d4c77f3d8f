import os
import shutil
import subprocess
import sysconfig
import time

import psutil
import pytest

from lib.studies import shoes, zappos

RELEASE = "15aac7d"  # version 0.3.0


@pytest.fixture(scope="module")
def shoe_world():
    """Image features come from your cache, or are computed before any clock starts."""
    settings = zappos.Settings(profile="paper", data_dir=os.environ["RECBOOK_DATA"])
    with settings.on_its_threads():
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("RECBOOK_CACHE", os.environ["RECBOOK_USUAL_CACHE"])
            world = shoes.prepare(settings)
        yield world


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


@pytest.fixture
def both_versions(timed, root, tmp_path):
    """Times a command in a copy of the last release, then of this checkout, each from an empty cache."""

    def run(label, command, profile):
        old, new = tmp_path / "release", tmp_path / "now"
        old.mkdir()
        subprocess.run(f"git archive {RELEASE} | tar -x -C '{old}'", shell=True, cwd=root, check=True)
        shutil.copytree(root, new, ignore=shutil.ignore_patterns(".git", ".venv", "_build", "chapters"))
        seconds = {}
        for folder in (old, new):
            variables = {"PYTHONPATH": str(folder), "RECBOOK_CACHE": f"{folder}-cache"}
            seconds[folder], memory = timed(command, folder, RECBOOK_PROFILE=profile, **variables)
            print(f"\n{label}, {folder.name}: {seconds[folder]:.0f} s, {memory:.1f} GB")
        print(f"{label}: {seconds[new] / seconds[old]:.2f} of the release's time")
        return old, new

    return run


def resident(process):
    try:
        return process.memory_info().rss
    except psutil.NoSuchProcess:
        return 0
