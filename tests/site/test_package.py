import shutil
import subprocess

import pytest

from lib.errors import InputError
from lib.project import init


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
def test_a_git_address_gives_the_same_sources(install, root, tmp_path):
    repository = tmp_path / "repository"
    init(repository)
    expected = files(repository)
    for name in ("lib", "starter"):
        shutil.copytree(root / name, repository / name)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(root / name, repository)
    for command in ("init", "add .", "-c user.name=test -c user.email=test@example.com commit -m test"):
        subprocess.run(["git", *command.split()], cwd=repository, check=True, capture_output=True)
    install(f"git+{repository.as_uri()}")("recbook", "init", tmp_path / "book")
    assert files(tmp_path / "book") == expected


@pytest.mark.parametrize("mine", ["book/index.md", "notebooks"])
def test_init_writes_nothing_if_a_file_is_in_the_way(tmp_path, mine):
    (tmp_path / mine).parent.mkdir(exist_ok=True)
    (tmp_path / mine).write_text("mine")
    with pytest.raises(InputError, match="nothing was written"):
        init(tmp_path)
    assert list(files(tmp_path).values()) == [b"mine"]
