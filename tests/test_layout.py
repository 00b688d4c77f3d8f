import ast
import json
import re
import subprocess
import sys
import tomllib
from collections import Counter

import pytest
import yaml

from lib.runs.fingerprint import LIB, imported_files


@pytest.mark.parametrize("subject", ["dialog", "textgen", "imdp", "shop", "chat"])
def test_a_subject_knows_nothing_of_studies_caches_or_plots(subject):
    used = {
        file.parent.name
        for path in (LIB / subject).glob("*.py")
        for file in imported_files(f"lib.{subject}.{path.stem}")
    }
    assert subject in used
    assert not used & {"studies", "runs", "report"}


def test_a_class_name_has_one_definition():
    trees = [ast.parse(path.read_bytes()) for path in LIB.rglob("*.py")]
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == ["Settings"], "each study has its own"


def test_the_chapters_on_mdps_do_not_import_torch():
    code = "import sys; from lib.studies import chapter, hardness, imdp; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_conda_environment_has_every_dependency_with_its_version(root):
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    *conda, pip = yaml.safe_load((root / "environment.yml").read_text())["dependencies"]
    renamed = {"pytorch-cpu": "torch", "matplotlib-base": "matplotlib"}
    listed = {
        re.sub(r"^[\w-]+", lambda name: renamed.get(name[0], name[0]), spec) for spec in conda + pip["pip"]
    }
    assert {
        *project["dependencies"],
        *project["optional-dependencies"]["dev"],
        f"python{project['requires-python']}",
    } <= listed


def test_the_constraints_are_the_versions_behind_every_record(root):
    pinned = set(
        re.findall(r"(?m)^(?:# later records: )?(\S+)==(\S+)", (root / "constraints.txt").read_text().lower())
    )
    records = [json.loads(path.read_text()) for path in root.glob("data/records/*/*.json")]
    used = {
        item
        for record in records
        for item in record["versions"].items()
        if item[0] not in ("python", "recbook")
    }
    assert used and used <= pinned


def test_help_imports_no_heavy_library():
    code = "import sys; import lib.cli; sys.exit(bool({'numpy', 'pandas', 'torch'} & {*sys.modules}))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
