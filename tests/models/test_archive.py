import numpy as np
import pytest

from scenelabel.models.archive import read_archive
from scenelabel.stream.errors import InputError


@pytest.mark.parametrize(
    ("sound", "damaged"), [(b"9000,)", b"9000,("), (b"|u1", b"|,1"), (b" 'shape", b"b'shape")]
)
def test_a_damaged_header_is_refused(tmp_path, sound, damaged):
    """A long array's header is parsed before its checksum is reached."""
    path = tmp_path / "part.npz"
    np.savez(path, long=np.zeros(9000, np.uint8), format=1)
    path.write_bytes(path.read_bytes().replace(sound, damaged, 1))
    with (
        pytest.raises(InputError, match="not a usable part"),
        read_archive(path, 1, "part") as file,
    ):
        file["long"]
