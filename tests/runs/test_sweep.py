import errno
import os
import signal
import socket
import subprocess
import tempfile
import time

import pandas as pd
import psutil
import pytest

from lib import files
from lib.errors import InputError
from lib.runs.notebooks import read_record
from lib.runs.pools import Pool
from lib.runs.sweep import alone_in, sweep
from lib.studies import background
from lib.studies.plan import plan

pytestmark = pytest.mark.slow
SHORT = "-g", "n_steps=50"
# Each run notes that it has started. Seed 1 then waits while the file `hold` is there.
HELD = """
pathlib.Path(f"started-{settings.seed}-{os.getpid()}").touch()
while settings.seed == 1 and os.path.exists("hold"): time.sleep(0.1)
"""


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return found


def heed_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell makes its background jobs ignore it


def starts(notebook, seed="*"):
    return list(notebook.parent.glob(f"started-{seed}-*"))


def has_ended(start):
    try:
        return psutil.Process(int(start.name.rpartition("-")[2])).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def assert_has_the_studys_numbers(path, seeds):
    table = pd.read_csv(path)
    assert table["error"].isna().all()
    assert table["seed"].unique().tolist() == seeds
    expected = pd.concat(background.run(background.Settings(seed=seed, n_steps=50)) for seed in seeds)
    pd.testing.assert_frame_equal(table[expected.columns], expected.reset_index(drop=True), rtol=1e-12)


def test_a_sweep_and_collected_papermill_runs_give_the_same_table(recbook, script, chapter, tmp_path):
    notebook = chapter(HELD)
    result = recbook("sweep", notebook, *SHORT, "-g", "seed=0,1", "-o", "out", "--jobs", 2)
    assert result.returncode == 0, result.stderr
    assert_has_the_studys_numbers(tmp_path / "out/results.csv", [0, 1])

    for seed in (0, 1):
        command = script("papermill", notebook, f"{seed}.ipynb", "-p", "seed", seed, "-p", "n_steps", 50)
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert recbook("collect", "0.ipynb", "1.ipynb", "-o", "collected.csv").returncode == 0
    swept, collected = (pd.read_csv(tmp_path / name) for name in ("out/results.csv", "collected.csv"))
    pd.testing.assert_frame_equal(
        *(table.drop(columns=["notebook", "run_seconds"]) for table in (swept, collected))
    )
    assert swept.loc[0, ["data", "profile"]].tolist() == ["toy", "smoke"]

    (tmp_path / "cut.ipynb").write_bytes((tmp_path / "0.ipynb").read_bytes()[:900])
    for arguments, message in [
        (["cut.ipynb"], "cut.ipynb is cut short"),
        (["0.ipynb", "-o", "1.ipynb"], "not a table"),
    ]:
        result = recbook("collect", *arguments)
        assert (result.returncode, message in result.stderr, result.stderr.count("\n")) == (2, True, 1)


def test_threads_are_a_column_and_do_not_follow_the_jobs(recbook, chapter, tmp_path):
    check = "assert threadpoolctl.threadpool_info()[0]['num_threads'] == settings.threads"
    notebook = chapter(f"import threadpoolctl\n{check}")
    for options in (["--jobs", 1], ["--threads", 2]):
        assert recbook("sweep", notebook, *SHORT, "-o", "out", *options).returncode == 0
    assert pd.read_csv(tmp_path / "out/results.csv")["threads"].unique().tolist() == [2, 1]


def test_a_failed_run_is_a_row_and_is_tried_again(recbook, chapter, tmp_path):
    faults = """
if os.path.exists("broken") and settings.seed == 0: raise RuntimeError("no good")
if os.path.exists("broken") and settings.seed == 1: os.kill(os.getpid(), 9)
"""
    notebook = chapter(HELD + faults)
    arguments = (
        "sweep",
        notebook,
        *SHORT,
        "-g",
        "seed=0,1,2",
        "-o",
        "out",
        "--jobs",
        1,
    )  # so kernels are forks
    (notebook.parent / "broken").touch()
    assert recbook(*arguments).returncode == 1
    errors = pd.read_csv(tmp_path / "out/results.csv").groupby("seed")["error"].first().fillna("")
    assert errors.tolist() == ["RuntimeError: no good", "the kernel died, perhaps for lack of memory", ""]
    (notebook.parent / "broken").unlink()
    assert recbook(*arguments).returncode == 0
    assert [len(starts(notebook, seed)) for seed in range(3)] == [2, 2, 1]
    assert_has_the_studys_numbers(tmp_path / "out/results.csv", [0, 1, 2])


@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_sweep_leaves_no_kernel_and_finishes_only_what_is_missing(
    recbook, script, chapter, tmp_path, how, status
):
    notebook = chapter(HELD)
    arguments = "sweep", notebook, *SHORT, "-g", "seed=0,1,2", "-o", "out", "--jobs", 1
    (notebook.parent / "hold").touch()
    with subprocess.Popen(script("recbook", *arguments), cwd=tmp_path, preexec_fn=heed_ctrl_c) as process:
        try:
            until(lambda: starts(notebook, 1) and list(tmp_path.glob("out/runs/*.ipynb")))
            process.send_signal(how)
            assert process.wait(30) == status
            until(lambda: all(map(has_ended, starts(notebook))))
        finally:
            (notebook.parent / "hold").unlink()
    assert recbook(*arguments).returncode == 0
    assert [len(starts(notebook, seed)) for seed in range(3)] == [1, 2, 1]
    assert_has_the_studys_numbers(tmp_path / "out/results.csv", [0, 1, 2])


def run_here(notebook, folder, **grid):
    runs = plan(notebook, {name: [value] for name, value in grid.items()})
    return sweep(runs, folder, Pool())


def test_a_full_disk_damages_nothing_and_another_grid_adds_its_rows(chapter, tmp_path, monkeypatch):
    notebook, folder = chapter(), tmp_path / "out"
    run_here(notebook, folder, n_steps=50, seed=0)
    before = {path: path.read_bytes() for path in folder.rglob("*.*")}

    def sync(path):
        if ".ipynb" in path.name:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as full, pytest.raises(OSError, match="No space"):
        full.setattr(files, "sync", sync)
        run_here(notebook, folder, n_steps=50, seed=1)
    assert {path: path.read_bytes() for path in folder.rglob("*.*")} == before
    run_here(notebook, folder, n_steps=50, seed=1)
    assert_has_the_studys_numbers(folder / "results.csv", [1, 0])


def test_results_from_other_code_or_data_are_never_mixed(chapter, tour_data, tmp_path, monkeypatch):
    shop = {"source": "05_interpretable_mdp", "study": "imdp"}
    folder, small, data = (
        tmp_path / "out",
        {"n_segments": 2, "methods": "static", "questions": "none"},
        tour_data(0),
    )
    assert run_here(chapter(**shop), folder, data_dir=data, **small)["error"].isna().all()
    table = (folder / "results.csv").read_bytes()

    for other in (tour_data(1), None):
        with pytest.raises(InputError, match="other data"):
            run_here(chapter(**shop), folder, data_dir=other, **small)
    with pytest.raises(InputError, match="other code"):
        run_here(chapter("x = 1", **shop), folder, data_dir=data, **small)
    moved = data.rename(tmp_path / "moved")  # the same data, elsewhere
    run_here(chapter(**shop), folder, data_dir=moved, **small)
    monkeypatch.setattr("lib.studies.settings.code_fingerprint", lambda module: "edited")
    with pytest.raises(InputError, match="other code"):
        run_here(chapter(**shop), folder, data_dir=moved, **small)
    assert (folder / "results.csv").read_bytes() == table
    # As when lib is edited while a sweep runs, or a worker has another version.
    assert "other code" in run_here(chapter(), tmp_path / "new", n_steps=50)["error"].item()


def test_a_busy_folder_and_someone_elses_table_are_refused(chapter, tmp_path):
    with alone_in(tmp_path / "out"), pytest.raises(InputError, match="another recbook command"):
        run_here(chapter(), tmp_path / "out")
    (tmp_path / "out/results.csv").write_text("mine")
    with pytest.raises(InputError, match="without the notebooks"):
        run_here(chapter(), tmp_path / "out")
    assert (tmp_path / "out/results.csv").read_text() == "mine"

    (tmp_path / "out/results.csv").unlink()
    run_here(chapter(), tmp_path / "out", n_steps=50)
    (tmp_path / "out/results.csv").write_text("mine")
    with pytest.raises(InputError, match="not a table of results"):
        run_here(chapter(), tmp_path / "out", n_steps=50)
    assert (tmp_path / "out/results.csv").read_text() == "mine"


def test_runs_outlive_a_lock_on_the_table(chapter, tmp_path, monkeypatch):
    def locked(table, path):
        raise PermissionError(errno.EACCES, "Permission denied")

    runs = plan(chapter(), {"n_steps": [50], "seed": [0, 1]})
    with monkeypatch.context() as spreadsheet, pytest.raises(OSError, match="Every run is kept"):
        spreadsheet.setattr("lib.runs.sweep.SECONDS_BETWEEN_TABLES", 0)
        spreadsheet.setattr("lib.runs.sweep.write_table", locked)
        sweep(runs, tmp_path / "out", Pool(2))
    assert len(list(tmp_path.glob("out/runs/*.ipynb"))) == 2
    sweep(runs, tmp_path / "out", Pool(2))
    assert_has_the_studys_numbers(tmp_path / "out/results.csv", [0, 1])


def test_a_run_that_is_not_its_grid_point_fails(chapter, tmp_path):
    notebook = chapter()
    notebook.write_text(notebook.read_text().replace("import os, pathlib, time", "seed = 5"))
    error = run_here(notebook, tmp_path / "out", n_steps=50, seed=1)["error"].item()
    assert error.startswith("it ran with seed = 5 and not 1")


def test_a_run_is_ours_whatever_the_users_kernels_and_temporary_folder(chapter, tmp_path, monkeypatch):
    (tmp_path / "kernels/python3").mkdir(parents=True)
    (tmp_path / "kernels/python3/kernel.json").write_text('{"argv": ["false"], "language": "python"}')
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    (long := tmp_path / ("long" * 25)).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(long))
    assert run_here(chapter(), tmp_path / "out", n_steps=50)["error"].isna().all()


def test_a_notebook_that_changes_lib_says_so_in_its_record(chapter, tmp_path):
    patch = "from lib.lagrangian import Multiplier; Multiplier.updated = lambda self, cost: self"
    table = run_here(chapter(patch), tmp_path, n_steps=50)
    assert table["code"].str.endswith("+patched").all()
    assert read_record(tmp_path / table["notebook"][0]).patched == ["lib.lagrangian.Multiplier.updated"]


def test_a_cluster_stops_on_ctrl_c_and_finishes_a_sweep_though_a_worker_is_killed(script, chapter, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address, local = (
        f"tcp://127.0.0.1:{port}",
        ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
    )
    notebook, processes = chapter(HELD), []
    (notebook.parent / "hold").touch()

    def start(name, *arguments):
        """Each in a folder of its own, with its own cache. The workers' environment must not matter."""
        (tmp_path / name).mkdir(exist_ok=True)
        environment = os.environ | {"RECBOOK_CACHE": str(tmp_path / name)}
        if name != "client":
            environment |= {"RECBOOK_DATA": "/nowhere", "RECBOOK_PROFILE": "paper"}
        options = {"cwd": tmp_path / name, "env": environment, "preexec_fn": heed_ctrl_c}
        processes.append(subprocess.Popen(script(*arguments), **options))
        return processes[-1]

    try:
        start("scheduler", "dask", "scheduler", "--port", port, *local)
        workers = [
            start(name, "dask", "worker", address, "--nthreads", 1, "--no-nanny", *local) for name in "ab"
        ]
        command = (
            "recbook",
            "sweep",
            notebook,
            *SHORT,
            "-g",
            "seed=0,1,2,3",
            "-o",
            "out",
            "--scheduler",
            address,
        )
        client = start("client", *command)
        (held,) = until(lambda: starts(notebook, 1))
        client.send_signal(signal.SIGINT)
        assert client.wait(30) == 130
        until(lambda: has_ended(held))
        held.unlink()

        client = start("client", *command)
        (held,) = until(lambda: starts(notebook, 1))
        parent = psutil.Process(int(held.name.rpartition("-")[2])).ppid()
        (victim,) = [worker for worker in workers if worker.pid == parent]
        victim.kill()
        until(lambda: has_ended(held))
        (notebook.parent / "hold").unlink()
        assert client.wait(120) == 0
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert len(starts(notebook, 1)) == 2
    assert_has_the_studys_numbers(tmp_path / "client/out/results.csv", [0, 1, 2, 3])
    assert not list(tmp_path.glob("[ab]/**/*.ipynb"))
