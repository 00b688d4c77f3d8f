"""Downloads from a server on this machine."""

import hashlib
import io
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import numpy as np
import pytest
from safetensors.numpy import save_file
from typer.testing import CliRunner

from lib import sources
from lib.cli import app
from lib.dialog import resnet
from lib.errors import InputError
from lib.sources import fetch

HELLO = b"hello world\n"
HELLO_BLOB = "3b18e512dba79e4c8300dd08aeb37f8e728b8dad"  # by `git hash-object`


def zipped(name, content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(name), content)
    return file.getvalue()


# kind: (a source, what its server holds, what is kept)
KINDS = {
    "blob": (replace(sources.YELP["dev.0"], git_blob=HELLO_BLOB), HELLO, HELLO),
    "member": (
        replace(sources.ZAPPOS_LABELS, member=("meta-data.csv", hashlib.sha256(HELLO).hexdigest())),
        *[zipped("data/meta-data.csv", HELLO)] * 2,
    ),
    "crc": (sources.ZAPPOS_IMAGES, *[zipped("a/1.jpg", HELLO)] * 2),
    "archive": (replace(sources.CLOTHES, rows=(1,)), zipped(sources.CLOTHES.name, HELLO * 2), HELLO * 2),
}


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            served.requests.append(self.path)
            self.send_response(served.status)
            self.send_header("Content-Length", str(len(served.content)))
            self.end_headers()
            self.wfile.write(served.content[: served.sent])

    with HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.requests, served.status, served.sent = [], 200, None
        served.address = f"http://127.0.0.1:{served.server_port}/"
        Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
        yield served
        served.shutdown()


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_is_downloaded_once(server, tmp_path, kind):
    source, server.content, kept = KINDS[kind]
    for _ in range(2):
        fetch(replace(source, address=server.address), tmp_path)
    assert source.locate(tmp_path).read_bytes() == kept
    assert len(server.requests) == 1


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("fault", ["cut off", "corrupt", "error page", "not found"])
def test_a_bad_download_is_refused_and_spares_the_old_file(server, tmp_path, kind, fault):
    source, good, kept = KINDS[kind]
    source, path = replace(source, address=server.address), tmp_path / source.folder / source.name
    path.parent.mkdir()
    path.write_bytes(b"old")
    server.content = {"corrupt": good.replace(b"hello", b"jello"), "error page": b"<html>"}.get(fault, good)
    server.sent, server.status = 5 if fault == "cut off" else None, 404 if fault == "not found" else 200
    with pytest.raises(InputError, match="nothing was kept"):
        fetch(source, tmp_path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"old"]

    server.content, server.sent, server.status = good, None, 200
    fetch(source, tmp_path)
    assert {file.name: file.read_bytes() for file in path.parent.iterdir()} == {
        path.name: kept,
        f"{path.name}.old": b"old",
    }


def test_a_whole_zip_with_other_content_is_refused(server, tmp_path):
    server.content = zipped("meta-data.csv", b"other")
    with pytest.raises(InputError, match="SHA-256"):
        fetch(KINDS["member"][0], tmp_path, server.address)


@pytest.mark.parametrize("kind", ["blob", "member"])
def test_windows_line_ends_pass_the_check(server, tmp_path, kind):
    crlf = HELLO.replace(b"\n", b"\r\n")
    server.content = crlf if kind == "blob" else zipped("meta-data.csv", crlf)
    fetch(KINDS[kind][0], tmp_path, server.address)
    assert KINDS[kind][0].locate(tmp_path).read_bytes() == server.content


def test_a_linked_file_that_fails_its_check_is_kept(server, tmp_path):
    source, server.content, _ = KINDS["blob"]
    (tmp_path / "yelp").mkdir()
    (tmp_path / "mine").write_bytes(b"old")
    (tmp_path / "yelp" / source.name).symlink_to(tmp_path / "mine")
    fetch(source, tmp_path, server.address)
    assert [source.locate(tmp_path).read_bytes(), (tmp_path / "mine.old").read_bytes()] == [HELLO, b"old"]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Stands in for Hugging Face, and keeps the revisions that were asked for."""
    revisions = []
    save_file({"weight": np.ones(99)}, tmp_path / "weights")

    def download(repository, name, revision):
        revisions.append(revision)
        if not (tmp_path / "weights").exists():
            raise ConnectionError("No route.\nAnd a long story.")
        return tmp_path / "weights"

    monkeypatch.setattr(resnet, "hf_hub_download", download)
    return revisions


def test_the_weights_come_at_one_revision_or_with_a_reason(hub, tmp_path):
    assert CliRunner().invoke(app, ["fetch", "resnet", "--yes"]).exit_code == 0
    assert [len(revision) for revision in hub] == [40]
    (tmp_path / "weights").write_bytes((tmp_path / "weights").read_bytes()[:200])
    with pytest.raises(InputError, match="weights is cut short"):
        resnet.weights_file()
    (tmp_path / "weights").unlink()
    with pytest.raises(InputError, match=r"huggingface\.co: No route\. Run `recbook fetch resnet`"):
        resnet.weights_file()


def test_the_terms_come_before_any_request(server, hub, tmp_path, monkeypatch):
    source, server.content, _ = KINDS["crc"]
    monkeypatch.setattr(sources, "SOURCES", [source, KINDS["blob"][0]])
    arguments = ["fetch", "zappos", "--data-dir", str(tmp_path), "--mirror", server.address]
    declined = CliRunner().invoke(app, arguments, input="n\n")
    assert (declined.exit_code, "non-commercial" in declined.output, server.requests) == (1, True, [])
    assert not hub
    assert CliRunner().invoke(app, arguments, input="y\n").exit_code == 0
    assert hub
    assert server.requests == ["/zappos/ut-zap50k-images.zip"]
