"""Running notebooks through papermill: one, or a sweep's on this machine or on a Dask cluster."""

import os
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Thread
from typing import Any, cast
from urllib.parse import urlparse

import papermill
import psutil
from ipykernel.kernelspec import make_ipkernel_cmd
from joblib import cpu_count
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from tqdm import tqdm

from lib.errors import InputError
from lib.runs.fingerprint import fingerprint
from lib.runs.notebooks import Notebook, Record

OnStart = Callable[[psutil.Process], None]  # is handed the kernel, which can be killed to end the run


def anchor_environment() -> None:
    """Kernels start in the notebook's folder, so the environment's paths are made absolute first."""
    os.environ["RECBOOK_STARTED_IN"] = str(Path.cwd())  # where a user's own agent is looked for
    for name in ("RECBOOK_DATA", "RECBOOK_CACHE"):
        if os.environ.get(name):
            os.environ[name] = str(Path(os.environ[name]).expanduser().resolve())


def execute(
    notebook: Notebook,
    parameters: dict[str, Any],
    environment: Mapping[str, str],
    on_start: OnStart = lambda kernel: None,
) -> Notebook:
    """The notebook as far as it ran; its `error` tells of a failure."""
    # The kernel's sockets go there too, and a socket's path may have only about 100 bytes.
    is_long = sys.platform != "win32" and len(os.fsencode(tempfile.gettempdir())) > 60
    with tempfile.TemporaryDirectory(prefix="recbook-", dir="/tmp" if is_long else None) as scratch:
        source, output = Path(scratch, "in.ipynb"), Path(scratch, "out.ipynb")
        source.write_text(notebook.text(), encoding="utf-8")
        # Not the current folder, where the kernel could find another `lib`. A worker may lack the notebook's.
        home = Path(notebook.name).parent
        folder = home if home.is_dir() else scratch

        class Kernel(AsyncKernelManager):
            # This interpreter, whichever one the user's own kernel of the notebook's name would start.
            kernel_spec = KernelSpec(argv=make_ipkernel_cmd(), language="python")

            async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
                if sys.platform != "win32":  # kernels that start together can pick the same TCP port
                    self.transport, self.ip = "ipc", str(Path(scratch, "kernel"))
                await super().start_kernel(
                    **options | {"cwd": str(folder), "env": os.environ | dict(environment)}
                )
                on_start(psutil.Process(cast(Any, self.provisioner).pid))

        error = None
        try:
            papermill.execute_notebook(
                source,
                output,
                parameters,
                kernel_name="python3",
                language="python",
                progress_bar=False,
                start_timeout=300,
                kernel_manager_class=Kernel,
                shutdown_kernel="immediate",
            )
        except papermill.PapermillExecutionError:
            pass  # the cell's output has it
        except DeadKernelError:
            error = "the kernel died, perhaps for lack of memory"
        done = Notebook(notebook.name, Notebook.read(output).content)
        return done.failed(error) if error else done


BYTES_FOR_A_JOB = 3 * 2**30
THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


@dataclass(frozen=True)
class Run:
    notebook: Notebook
    parameters: dict[str, Any]  # all of them, so that nothing depends on a worker's environment
    code: str  # fingerprints that its record must have
    data: str | None  # None for generated data, which the code and the parameters determine
    asked: tuple[str, ...] = ()  # the parameters that were given, which no cell may override

    @property
    def name(self) -> str:
        return fingerprint(self.parameters | {"data_dir": self.data})[:12]

    def failed(self, error: str) -> Notebook:
        """The notebook of a run that gave nothing back."""
        metadata = self.notebook.content["metadata"] | {"papermill": {"parameters": self.parameters}}
        return Notebook(self.notebook.name, self.notebook.content | {"metadata": metadata}).failed(error)


Finished = Generator[tuple[Run, Notebook], None, None]  # closing it stops the runs
Pool = Callable[[Sequence[Run]], Finished]


def make_pool(n_runs: int, jobs: int | None, scheduler: str | None) -> Pool:
    """`n_runs` counts finished runs too: a resumed sweep must keep its threads, as numbers depend on them."""
    if jobs and scheduler:
        raise InputError(
            "--jobs does not go with --scheduler: a cluster runs one notebook for each worker thread"
        )
    at_once = min(n_runs, jobs or max(1, min(cpu_count(), psutil.virtual_memory().total // BYTES_FOR_A_JOB)))

    def pool(runs: Sequence[Run]) -> Finished:
        if runs:
            runs = _seeds_first(runs)
            finished = _on_cluster(runs, scheduler) if scheduler else _locally(runs, at_once)
            with closing(finished):
                yield from tqdm(finished, desc="runs", total=len(runs), unit="run", smoothing=0, ncols=100)

    return pool


def perform(run: Run, jobs_here: int, on_start: OnStart = lambda kernel: None) -> Notebook:
    """Whatever goes wrong becomes the notebook's `error`, so that the other runs go on."""
    environment = dict.fromkeys(THREAD_VARIABLES, str(max(1, cpu_count() // jobs_here))) | {
        "RECBOOK_DATA": ""
    }
    if jobs_here > 1:
        environment["TQDM_DISABLE"] = "1"
    try:
        done = execute(run.notebook, run.parameters, environment, on_start)
    except Exception as error:
        return run.failed(f"{type(error).__name__}: {error}")
    fault = None if done.error else _mismatch(run, done.record)
    return done.failed(fault) if fault else done


def _mismatch(run: Run, record: Record) -> str | None:
    for name in run.asked:
        if (used := record.parameters.get(name)) != run.parameters[name]:
            return f"it ran with {name} = {used!r} and not {run.parameters[name]!r}: a later cell sets {name}"
    if record.code != run.code:
        return "it ran other code than the sweep's: lib was edited, or a worker has another version"
    if run.data not in (None, record.data["fingerprint"]):
        return "it read other data than the sweep's: a file changed, or a worker has another copy"
    return None


def _seeds_first(runs: Sequence[Run]) -> list[Run]:
    """Runs with one seed share their pretraining. Started together, all but one would only wait for it."""
    seen: Counter[int] = Counter()

    def earlier_with_its_seed(run: Run) -> int:
        seen[run.parameters["seed"]] += 1
        return seen[run.parameters["seed"]]

    return sorted(runs, key=earlier_with_its_seed)


def _locally(runs: Sequence[Run], jobs: int) -> Finished:
    # The work is in the kernels. They end by themselves if this process is killed.
    stopped, threads = Event(), ThreadPoolExecutor(jobs)
    kernels: list[psutil.Process] = []

    def on_start(kernel: psutil.Process) -> None:
        kernels.append(kernel)
        if stopped.is_set():
            kernel.kill()

    try:
        futures = {threads.submit(perform, run, jobs, on_start): run for run in runs}
        for future in as_completed(futures):
            yield futures.pop(future), future.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        stopped.set()
        for kernel in kernels:
            _kill(kernel)
        threads.shutdown()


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
        slots: Counter[str | None] = Counter()
        for worker, threads in client.nthreads().items():
            slots[urlparse(worker).hostname] += threads
        futures = {
            client.submit(_on_worker, run, dict(slots), pure=False, priority=-place): run
            for place, run in enumerate(runs)
        }
        # Dask gives the run of a worker that dies to another.
        for future in distributed.as_completed(futures, loop=client.loop, raise_errors=False):
            run = futures.pop(future)
            try:
                done = future.result()
            except Exception as error:
                done = run.failed(f"{type(error).__name__}: {error}")
            future.release()
            yield run, done


def _on_worker(run: Run, slots: dict[str | None, int]) -> Notebook:
    from distributed import get_worker

    worker, ended = get_worker(), Event()
    task = worker.state.tasks[worker.get_current_task()]

    def end_if_cancelled(kernel: psutil.Process) -> None:
        # When a client goes, Dask only marks its tasks as cancelled, and lets their threads run on.
        while not ended.wait(0.2):
            if task.state == "cancelled":
                _kill(kernel)
                return

    def on_start(kernel: psutil.Process) -> None:
        Thread(target=end_if_cancelled, args=(kernel,), daemon=True).start()

    try:
        return perform(run, slots.get(urlparse(worker.address).hostname, max(slots.values())), on_start)
    finally:
        ended.set()


def _kill(kernel: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):  # psutil also tells a reused process number
        kernel.kill()
