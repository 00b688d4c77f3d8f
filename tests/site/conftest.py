"""The project as a user gets it: installed outside the checkout, written out by `init`, and built there."""

import os
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright


def run(*command, cwd=None):
    environment = {
        name: value for name, value in os.environ.items() if name not in ("RECBOOK_DATA", "PYTHONPATH")
    }
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="session")
def install(tmp_path_factory):
    """Into a new environment that borrows this one's other packages. Returns a runner of its modules."""

    def into_new_environment(what):
        folder = tmp_path_factory.mktemp("environment")
        venv.create(folder)
        python = folder / "bin/python"
        run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", what)
        packages = Path(run(python, "-c", "import site; print(site.getsitepackages()[0])").strip())
        (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
        assert str(packages) in run(python, "-c", "import lib; print(lib.__file__)", cwd=folder)
        return lambda program, *arguments, cwd=folder: run(folder / "bin" / program, *arguments, cwd=cwd)

    return into_new_environment


@pytest.fixture(scope="session")
def installed(install, tmp_path_factory, pytestconfig):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, pytestconfig.rootpath)
    return install(next(folder.glob("*.whl")))


@pytest.fixture(scope="session")
def sources(installed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("user") / "my book"
    installed("recbook", "init", folder)
    return folder


@pytest.fixture(scope="session")
def build(installed, sources):
    def with_options(*options, cwd=sources, strict=True):
        command = "python", "-c", "from jupyter_book.cli.main import main; main()", "build", "book"
        installed(*command, *options, *["--warningiserror", "--keep-going"] * strict, cwd=cwd)

    return with_options


@pytest.fixture(scope="session")
def project(sources, build):
    build()
    return sources


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)
