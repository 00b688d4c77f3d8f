"""Running one notebook through papermill, in a kernel of its own.

A short run spends a third of its time on imports. So on Linux they are done once, by a template process
that runs no notebook, and each kernel is a fork of it. Elsewhere a fork is unsafe, and kernels start afresh.
"""

import gc
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from threading import Lock
from typing import Any, cast

import numpy as np
import psutil
from ipykernel.kernelspec import make_ipkernel_cmd
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from jupyter_client.provisioning import LocalProvisioner

from lib.runs.fingerprint import code_fingerprint
from lib.runs.notebooks import Notebook

COMMAND = make_ipkernel_cmd()  # this interpreter, whichever one the user's own kernel `python3` would start
IMPORTS = (  # besides the studies
    "lib.studies.chapter",
    "matplotlib.backends.backend_agg",  # a chapter imports these three only when it needs them
    "pyarrow.parquet",
    "sklearn.decomposition",
    "ipykernel.kernelapp",  # last, or tqdm would take the template for a notebook, and warn
)

Fork = Callable[[list[str], str], int]  # from a kernel's arguments and folder to its process number
OnStart = Callable[[psutil.Process], None]  # gets the kernel before its first cell; a kill ends the run


@dataclass(frozen=True)
class Kernels:
    """How kernels are started. Threads may call `execute` at once."""

    environment: dict[str, str]  # added to this process's
    fork: Fork | None = None

    def execute(self, notebook: Notebook, parameters: dict[str, Any], on_start: OnStart) -> Notebook:
        """The notebook as far as it ran; its `error` tells of a failure."""
        import nbformat  # these take a second, and the template does not need them
        import papermill
        from nbclient.exceptions import DeadKernelError

        # The kernel's sockets go there too, and a socket's path may have only about 100 bytes.
        is_long = sys.platform != "win32" and len(os.fsencode(tempfile.gettempdir())) > 60
        with tempfile.TemporaryDirectory(prefix="recbook-", dir="/tmp" if is_long else None) as scratch:
            source, output = Path(scratch, "in.ipynb"), Path(scratch, "out.ipynb")
            source.write_text(notebook.text(), encoding="utf-8")
            # Not the current folder, which could hold another `lib`. A worker may lack the notebook's.
            home = Path(notebook.name).parent
            kernels: list[psutil.Process] = []
            manager = self._manager(str(home.resolve() if home.is_dir() else scratch), scratch, kernels)
            error, running = None, []

            def begin(notebook: Any) -> None:
                running.append(notebook)
                on_start(kernels[0])

            try:
                papermill.execute_notebook(
                    source,
                    output,
                    parameters,
                    kernel_name="python3",
                    language="python",
                    kernel_manager_class=manager,
                    start_timeout=300,
                    shutdown_kernel="immediate",
                    progress_bar=False,
                    request_save_on_cell_execute=False,  # which would take longer than most cells
                    on_notebook_start=begin,
                )
            except papermill.PapermillExecutionError:
                pass  # the cell's output has it
            except DeadKernelError:
                nbformat.write(running[0], output)
                error = "the kernel died, perhaps for lack of memory"
            done = Notebook(notebook.name, Notebook.read(output).content)
            return done.failed(error) if error else done

    def _manager(self, folder: str, scratch: str, started: list[psutil.Process]) -> type[AsyncKernelManager]:
        fork, environment = self.fork, os.environ | self.environment

        class Manager(AsyncKernelManager):
            kernel_spec = KernelSpec(argv=COMMAND, language="python")

            async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
                if sys.platform != "win32":  # kernels that start together can pick the same TCP port
                    self.transport, self.ip = "ipc", str(Path(scratch, "kernel"))
                if fork:
                    self.provisioner = _Forking(fork, kernel_spec=self.kernel_spec, parent=self)
                await super().start_kernel(**options | {"cwd": folder, "env": environment})
                started.append(psutil.Process(cast(Any, self.provisioner).pid))

        return Manager


@contextmanager
def warm_kernels(notebooks: Sequence[Notebook], jobs: int, environment: dict[str, str]) -> Iterator[Kernels]:
    """Kernels that have already imported what these notebooks need, if there are enough to repay that."""
    studies = sorted({f"lib.studies.{notebook.study}" for notebook in notebooks})
    if sys.platform != "linux" or len(notebooks) <= 2 * jobs:
        yield Kernels(environment)
        return
    (ours, theirs), turn = Pipe(), Lock()

    def fork(arguments: list[str], folder: str) -> int:
        with turn:
            ours.send((arguments, folder))
            return ours.recv()

    with theirs:
        template = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(theirs.fileno()), *studies, *IMPORTS],
            # The backend that a kernel would choose before matplotlib is imported.
            env={"MPLBACKEND": "module://matplotlib_inline.backend_inline"} | os.environ | environment,
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            start_new_session=True,  # out of Ctrl-C's reach
        )
    with template, ours:
        try:
            yield Kernels(environment, fork)
        finally:
            template.kill()


class _Forking(LocalProvisioner):
    def __init__(self, fork: Fork, **traits: Any) -> None:
        super().__init__(**traits)
        self.fork = fork

    async def launch_kernel(self, cmd: list[str], **options: Any) -> Any:
        self.pid = self.pgid = self.fork(cmd[COMMAND.index("-f") :], options["cwd"])
        self.process = cast(Any, _Forked(self.pid))
        return self.connection_info


class _Forked(psutil.Process):
    """What Jupyter needs of a `Popen`, for a process that is not our child."""

    stdin = stdout = stderr = None

    def poll(self) -> int | None:
        return None if self.is_running() else 0


def _serve(requests: Connection, modules: list[str]) -> None:
    """The template's life. It ends when the other side does, and its kernels then end by themselves."""
    for module in modules:
        with suppress(Exception):  # the notebook meets the same error, and reports it
            import_module(module)
            code_fingerprint(module)  # which keeps the parsed files
    gc.freeze()  # or each fork would copy all that memory when it first collects garbage
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that ended kernels vanish
    with suppress(EOFError, ConnectionError):
        while True:
            arguments, folder = requests.recv()
            if (kernel := os.fork()) == 0:
                requests.close()
                _become_kernel(arguments, folder)
            requests.send(kernel)


def _become_kernel(arguments: list[str], folder: str) -> None:
    from ipykernel.kernelapp import IPKernelApp

    try:
        os.setsid()
        os.chdir(folder)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        np.random.seed()  # noqa: NPY002 (or every fork would draw the same numbers from the global generator)
        IPKernelApp.launch_instance(arguments, parent_handle=os.getppid())
    finally:
        os._exit(0)


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])), sys.argv[2:])
