"""Running one notebook through papermill. It is safe to run several at once, from threads."""

import os
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, cast

import papermill
import psutil
from ipykernel.kernelspec import make_ipkernel_cmd
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError

from lib.runs.notebooks import Notebook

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
