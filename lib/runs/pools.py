"""Many runs: several at once on this machine, or on a Dask cluster."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Thread
from typing import Any, TypeVar

import psutil
from joblib import cpu_count
from tqdm import tqdm

from lib.errors import InputError
from lib.runs.fingerprint import fingerprint
from lib.runs.kernels import Kernels, OnStart, warm_kernels
from lib.runs.notebooks import Notebook, Record

BYTES_FOR_A_JOB = 3 * 2**30
ALONE = {"RECBOOK_DATA": ""}  # a run's parameters say which data it has, and that may be none
QUIET = ALONE | {"TQDM_DISABLE": "1"}  # for kernels whose progress bars would mix

T = TypeVar("T")


@dataclass(frozen=True)
class Run:
    notebook: Notebook
    parameters: dict[str, Any]  # all of them, so that nothing depends on a worker's environment
    code: str  # fingerprints that its record must have
    data: str | None  # None for generated data, which the code and the parameters determine
    asked: tuple[str, ...]  # the parameters that were given, which no cell may override
    case: str | None = None  # its name in a recipe of `recbook reproduce`

    @property
    def name(self) -> str:
        case = {"case": self.case} if self.case is not None else {}
        return fingerprint(self.parameters | {"data_dir": self.data} | case)[:12]

    def perform(self, kernels: Kernels, on_start: OnStart) -> Notebook:
        """Whatever goes wrong becomes the notebook's `error`, so that the other runs go on."""
        try:
            done = kernels.execute(self.notebook, self.parameters, on_start)
        except Exception as error:
            return self.failed(error)
        fault = None if done.error else self._mismatch(done.record)
        return done.failed(fault) if fault else done

    def failed(self, error: Exception) -> Notebook:
        """The notebook of a run that gave nothing back."""
        metadata = self.notebook.content["metadata"] | {"papermill": {"parameters": self.parameters}}
        unrun = Notebook(self.notebook.name, self.notebook.content | {"metadata": metadata})
        return unrun.failed(f"{type(error).__name__}: {error}")

    def _mismatch(self, record: Record) -> str | None:
        for name in self.asked:
            used, given = record.parameters.get(name), self.parameters[name]
            if used != given:
                return f"it ran with {name} = {used!r} and not {given!r}: a later cell sets {name}"
        if record.code != self.code:
            return "it ran other code than the sweep's: lib was edited, or a worker has another version"
        if self.data not in (None, record.data["fingerprint"]):
            return "it read other data than the sweep's: a file changed, or a worker has another copy"
        return None


Finished = Generator[tuple[Run, Notebook], None, None]  # closing it stops the runs


@dataclass(frozen=True)
class Pool:
    """Where runs are carried out."""

    jobs: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs and self.scheduler:
            raise InputError(
                "--jobs does not go with --scheduler: a cluster runs one notebook for each worker thread"
            )

    def __call__(self, runs: Sequence[Run]) -> Finished:
        if not runs:
            return
        runs = _seeds_first(runs)
        finished = _on_cluster(runs, self.scheduler) if self.scheduler else _here(runs, self.jobs)
        with closing(finished):
            yield from tqdm(finished, desc="runs", total=len(runs), unit="run", smoothing=0, ncols=100)


def usual_jobs(threads: int = 1) -> int:
    """As many as the cores and the memory allow."""
    return max(1, min(cpu_count() // threads, psutil.virtual_memory().total // BYTES_FOR_A_JOB))


def anchor_environment() -> None:
    """Kernels start in the notebook's folder, so the environment's paths are made absolute first."""
    os.environ["RECBOOK_STARTED_IN"] = str(Path.cwd())  # where a user's own agent is looked for
    for name in ("RECBOOK_DATA", "RECBOOK_CACHE"):
        if os.environ.get(name):
            os.environ[name] = str(Path(os.environ[name]).expanduser().resolve())


def side_by_side(
    perform: Callable[[T, OnStart], Notebook], tasks: Sequence[T], jobs: int
) -> Generator[tuple[T, Notebook], None, None]:
    """Each task with its notebook, as they end. Closing this kills the kernels, where the work is."""
    # Jupyter waits half a second for a new kernel, so one more is started, and is held until its turn.
    stopped, threads = Event(), ThreadPoolExecutor(jobs + 1)
    kernels: list[psutil.Process] = []
    turns = [Event() for _ in range(len(tasks) + jobs)]
    waiting = iter(turns)
    for _ in range(jobs):
        next(waiting).set()

    def take(task: T, turn: Event) -> Notebook:
        def on_start(kernel: psutil.Process) -> None:
            kernels.append(kernel)
            turn.wait()
            if stopped.is_set():
                _kill(kernel)

        try:
            return perform(task, on_start)
        finally:
            next(waiting).set()

    try:
        futures = {threads.submit(take, task, turn): task for task, turn in zip(tasks, turns, strict=False)}
        for future in as_completed(futures):
            yield futures.pop(future), future.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        stopped.set()
        for kernel in kernels:
            _kill(kernel)
        threads.shutdown()


def _seeds_first(runs: Sequence[Run]) -> list[Run]:
    """Runs with one seed share their pretraining. Started together, all but one would only wait for it."""
    seen: Counter[int] = Counter()

    def earlier_with_its_seed(run: Run) -> int:
        seen[run.parameters["seed"]] += 1
        return seen[run.parameters["seed"]]

    return sorted(runs, key=earlier_with_its_seed)


def _here(runs: Sequence[Run], jobs: int | None) -> Finished:
    jobs = min(len(runs), jobs or usual_jobs(max(run.parameters["threads"] for run in runs)))
    with warm_kernels([run.notebook for run in runs], jobs, QUIET if jobs > 1 else ALONE) as kernels:
        yield from side_by_side(lambda run, on_start: run.perform(kernels, on_start), runs, jobs)


def _on_cluster(runs: Sequence[Run], address: str) -> Finished:
    try:
        import distributed
    except ImportError:
        raise InputError('--scheduler needs Dask. In the checkout, run: pip install -e ".[dask]"') from None
    try:
        client = distributed.Client(address, timeout=20, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address} ({error})") from None
    with client:
        if not client.nthreads():
            print(f"waiting for a worker to join {address}", file=sys.stderr)
            client.wait_for_workers(1)
        futures = {
            client.submit(_on_worker, run, pure=False, priority=-place): run for place, run in enumerate(runs)
        }
        # Dask gives the run of a worker that dies to another.
        for future in distributed.as_completed(futures, loop=client.loop, raise_errors=False):
            run = futures.pop(future)
            try:
                done = future.result()
            except Exception as error:
                done = run.failed(error)
            future.release()
            yield run, done


def _on_worker(run: Run) -> Notebook:
    from distributed import get_worker

    worker, ended = get_worker(), Event()
    task = worker.state.tasks[worker.get_current_task()]

    def end_if_cancelled(kernel: psutil.Process) -> None:
        # When a client goes, Dask only marks its tasks as cancelled, and lets their threads run on.
        while not ended.wait(0.2):
            if task.state == "cancelled":
                _kill(kernel)
                return

    try:
        return run.perform(
            Kernels(QUIET), lambda kernel: Thread(target=end_if_cancelled, args=[kernel]).start()
        )
    finally:
        ended.set()


def _kill(kernel: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):  # psutil also tells a reused process number
        kernel.kill()
