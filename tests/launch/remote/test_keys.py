import tomllib

import pytest
import zmq

from scenelabel.launch.remote.keys import ROLES, Keys, make_keys
from scenelabel.stream.errors import InputError


@pytest.fixture
def folder(tmp_path):
    make_keys(tmp_path / "keys")
    return tmp_path / "keys"


def test_each_file_is_private_and_holds_one_secret(folder):
    assert folder.stat().st_mode & 0o777 == 0o700
    texts = {role: (folder / f"{role}.key").read_text() for role in ROLES}
    launcher = Keys.read(folder, "launcher")
    for role, text in texts.items():
        assert (folder / f"{role}.key").stat().st_mode & 0o777 == 0o600
        secret = tomllib.loads(text)["secret"]
        assert [other for other in ROLES if secret in texts[other]] == [role]
    for role, public in launcher.peers.items():
        keys = Keys.read(folder, role)
        assert zmq.curve_public(keys.secret) == public
        assert keys.peers == {"launcher": zmq.curve_public(launcher.secret)}
        assert keys.secret.decode() not in repr(keys)


def test_keys_are_never_replaced_or_mixed_with_new_ones(folder):
    for role in ROLES[:-1]:
        (folder / f"{role}.key").unlink()
    before = (folder / "visualiser.key").read_bytes()
    with pytest.raises(InputError, match="never replaced"):
        make_keys(folder)
    assert [path.read_bytes() for path in folder.iterdir()] == [before]


def test_a_key_survives_notepad(folder):
    path, before = folder / "crf.key", Keys.read(folder, "crf")
    path.write_text(path.read_text(), "utf-8-sig", newline="\r\n")
    assert Keys.read(folder, "crf") == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda path: path.unlink(), "no key"),
        (lambda path: path.chmod(0o640), "chmod 600"),
        (lambda path: path.with_stem("unary").replace(path), "not the crf's key"),
        (lambda path: path.write_text(path.read_text()[:100]), "damaged"),
        (lambda path: path.write_text(path.read_text().replace('t = "', 't = "00')), "damaged"),
        (lambda path: path.write_text(path.read_text().replace("t = 1", "t = 2")), "format"),
    ],
)
def test_a_bad_key_is_named_and_not_shown(folder, change, cause):
    secret = tomllib.loads((folder / "crf.key").read_text())["secret"]
    change(folder / "crf.key")
    with pytest.raises(InputError, match=cause) as caught:
        Keys.read(folder, "crf")
    assert "crf.key" in str(caught.value) and secret[:8] not in str(caught.value)
