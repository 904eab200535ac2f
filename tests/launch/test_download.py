import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import filelock
import pytest
from PIL import Image

from scenelabel.launch import download
from scenelabel.launch.cli import main
from scenelabel.models.datasets.layouts import open_dataset


def png(mode, colour, size=(30, 20)):
    file = io.BytesIO()
    Image.new(mode, size, colour).save(file, "PNG")
    return file.getvalue()


FILES = {
    f"{name}/a.png": png("L", 3) if name.endswith("annot") else png("RGB", "grey")
    for name in download.FOLDERS
}


def archive(files, others=()):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(f"SegNet-Tutorial-1/CamVid/{name}")
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
        for member in others:
            tar.addfile(member)
    return packed.getvalue()


@pytest.fixture
def mirror():
    """A loopback server. It answers with its `body`, or 404 if that is None."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked += 1
            self.send_response(404 if server.body is None else 200)
            self.end_headers()
            self.wfile.write(server.body or b"")

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.body, server.asked = archive(FILES), 0
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        yield server
        server.shutdown()


@pytest.fixture
def fetch(mirror, tmp_path, tmp_path_factory, monkeypatch, capsys):
    """Runs the command into tmp_path/camvid, and gives its status and output."""
    source = tmp_path_factory.mktemp("source")
    for name, content in FILES.items():
        (source / name).parent.mkdir()
        (source / name).write_bytes(content)
    monkeypatch.setattr(download, "DIGEST", download.digest(source))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def run():
        url = f"http://127.0.0.1:{mirror.server_port}/a.tar.gz"
        status = main(["download", "camvid", "--out", str(tmp_path / "camvid"), "--url", url])
        return status, "".join(capsys.readouterr())

    return run


def held(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.mark.parametrize("exists", [False, True])
def test_it_leaves_a_dataset_and_only_that(fetch, mirror, tmp_path, exists):
    if exists:
        (tmp_path / "camvid").mkdir()
    link = tarfile.TarInfo("CamVid/test/link.png")
    link.type, link.linkname = tarfile.SYMTYPE, "a.png"
    mirror.body = archive(FILES | {"train.txt": b"", "test/../../up.png": b""}, [link])
    status, said = fetch()
    assert status == 0 and "is now in" in said and "Brostow" in said and "CC BY-NC" in said
    assert held(tmp_path) == {f"camvid/{name}": content for name, content in FILES.items()}
    dataset = open_dataset(tmp_path / "camvid")
    assert dataset.check(dataset.split("test")).pixels[3] == 600
    status, said = fetch()
    assert (status, mirror.asked) == (0, 1) and "is already in" in said


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (None, "404"),
        (b"<html>Sign in</html>", "no tar archive"),
        (archive(FILES)[:200], "cut short"),
        (archive({}), "not CamVid"),
        (archive(FILES | {"trainannot/a.png": png("L", 4)}), "not CamVid"),
        (archive(FILES | {"test/a.png": png("RGB", "red")}), "not CamVid"),
        (archive(FILES | {"train/a.png": png("RGB", "grey", (31, 20))}), "not CamVid"),
        (archive(FILES | {"val/a.png": FILES["val/a.png"][:50]}), "not CamVid"),
        (archive(FILES | {"val/b.png": FILES["val/a.png"]}), "not CamVid"),
    ],
    ids=range(9),
)
def test_a_bad_download_leaves_nothing(fetch, mirror, tmp_path, body, cause):
    mirror.body = body
    status, said = fetch()
    assert status == 1 and cause in said and said.count("\n") == 1
    assert not any(tmp_path.iterdir())


def test_an_archive_past_the_limit_is_refused(fetch, monkeypatch):
    monkeypatch.setattr(download, "MAX_BYTES", 2000)
    assert "unpacks to over" in fetch()[1]


def test_the_users_files_stay(fetch, mirror, tmp_path):
    fetch()
    (tmp_path / "camvid/valannot/a.png").write_bytes(png("L", 5))
    for cause in ("holds a changed CamVid", "choose a new or empty folder"):
        before, (status, said) = held(tmp_path), fetch()
        assert (status, held(tmp_path), mirror.asked) == (2, before, 1) and cause in said
        next(tmp_path.glob("camvid/*annot")).rename(tmp_path / f"camvid/{len(cause)}")


def test_a_killed_download_is_cleared_but_a_running_one_is_not(fetch, tmp_path):
    staging = tmp_path / f".camvid{download.STAGING}"
    (staging / "data/test").mkdir(parents=True)
    (staging / "data/test/half.png").touch()
    with filelock.FileLock(staging / "lock"):
        assert "another download" in fetch()[1] and (staging / "data/test/half.png").exists()
    assert fetch()[0] == 0 and not staging.exists()


def test_the_pinned_digest_is_camvids(data):
    assert download.digest(data / "camvid") == download.DIGEST
