import json
import subprocess
import sysconfig
from pathlib import Path

import pytest

from lib.cli import main

SCRIPTS = Path(sysconfig.get_path("scripts"))


@pytest.fixture
def script():
    """An installed command with its arguments."""
    return lambda name, *args: [str(SCRIPTS / name), *map(str, args)]


@pytest.fixture
def recbook(tmp_path, monkeypatch, capsys):
    """The command in this process, which has already done its imports."""

    def run(*args):
        with monkeypatch.context() as patched, pytest.raises(SystemExit) as ended:
            patched.chdir(tmp_path)
            patched.setenv("RECBOOK_STARTED_IN", "")  # so that it is put back
            patched.setattr("sys.argv", ["recbook", *map(str, args)])
            main()
        return subprocess.CompletedProcess(args, ended.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def chapter(root, tmp_path):
    """A chapter cut down to its parameters, its study and its record, with `extra` code before the study."""

    def make(extra="", source="01_background", study="background"):
        notebook = json.loads((root / "notebooks" / f"{source}.ipynb").read_text())
        parameters = notebook["cells"][1]
        code = [
            "import os, pathlib, time",
            f"from lib.studies import {study} as study",
            "from lib.studies.chapter import Chapter",
            "chapter = Chapter(study.Settings, globals())",
            "settings = chapter.settings",
            extra,
            "chapter.record(study.experiment(settings))",
        ]
        notebook["cells"] = [
            parameters,
            parameters | {"id": "run", "metadata": {}, "source": "\n".join(code)},
        ]
        path = tmp_path / "notebooks" / "short.ipynb"
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(notebook))
        return path

    return make


@pytest.fixture
def tour_data(tmp_path):
    """A data folder with a made-up log of the real layout and size."""

    def make(seed):
        import numpy as np

        from lib.shop.simulation import invent_customers, simulate

        rng = np.random.default_rng(seed)
        log = simulate(invent_customers(rng), 8000, rng).head(16_277).replace({"event": {"view": "pageview"}})
        path = tmp_path / f"data{seed}" / "clicks" / "recent_implicit_feedback.csv"
        path.parent.mkdir(parents=True)
        log.set_axis(["userID", "objectID", "eventType"], axis=1).to_csv(path, sep=";", index=False)
        return path.parents[1]

    return make
