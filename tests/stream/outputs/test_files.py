import pytest

from scenelabel.stream.outputs.files import whole, write_whole


def test_an_interrupted_write_leaves_the_earlier_file_and_nothing_else(tmp_path):
    write_whole(path := tmp_path / "a", b"old")
    with pytest.raises(KeyboardInterrupt), whole(path) as partial:
        partial.write_bytes(b"ne")
        raise KeyboardInterrupt
    assert [one.read_bytes() for one in tmp_path.iterdir()] == [b"old"]


def test_writers_in_a_shared_folder_do_not_meet(tmp_path):
    with whole(tmp_path / "a", shared=True) as one, whole(tmp_path / "b", shared=True) as other:
        one.write_text("a")
        other.write_text("b")
    assert {one.name: one.read_text() for one in tmp_path.iterdir()} == {"a": "a", "b": "b"}
