import json
import sys

import psutil
import pytest

from lib.runs.kernels import Kernels, warm_kernels
from lib.runs.notebooks import Notebook

pytestmark = pytest.mark.slow
LOOK_AROUND = """
import json, numpy, subprocess, matplotlib.pyplot as plt
seen = {
    "left": hasattr(numpy, "left_behind"),
    "draw": numpy.random.rand(),
    "folder": os.getcwd(),
    "variable": os.environ["GIVEN"],
    "status": subprocess.run(["false"]).returncode,
}
numpy.left_behind = True
pathlib.Path("seen.json").write_text(json.dumps(seen))
plt.plot([0, 1])
"""


def test_a_warm_kernel_is_as_good_as_a_fresh_one_and_leaves_nothing_behind(chapter):
    path = chapter(LOOK_AROUND)
    notebook, given, processes = Notebook.read(path), {"GIVEN": "yes"}, []

    def run(kernels):
        done = kernels.execute(notebook, {"n_steps": 50}, processes.append)
        assert "image/png" in done.text()
        return json.loads(path.with_name("seen.json").read_text()) | {"rows": done.record.rows}

    before = psutil.Process().children()
    with warm_kernels([notebook] * 3, 1, given) as warm:
        assert bool(warm.fork) == (sys.platform == "linux")
        runs = [run(Kernels(given)), run(warm), run(warm)]
    assert len({seen.pop("draw") for seen in runs}) == 3
    assert runs[0] == runs[1] == runs[2]
    assert (runs[0]["left"], runs[0]["status"], runs[0]["folder"]) == (False, 1, str(path.parent))
    assert not any(process.is_running() for process in processes)
    assert psutil.Process().children() == before


def test_a_study_that_cannot_be_imported_is_the_notebooks_error(chapter):
    notebook = Notebook.read(chapter(study="nothing"))
    notebook.content["metadata"]["recbook"]["study"] = "nothing"
    with warm_kernels([notebook] * 3, 1, {}) as warm:
        assert "cannot import name 'nothing'" in warm.execute(notebook, {}, lambda kernel: None).error
