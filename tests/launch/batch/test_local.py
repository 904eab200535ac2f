import pytest

from scenelabel.launch.batch import local


@pytest.mark.parametrize(
    ("megabytes", "started"), [([1], 1), ([1, 1, 1], 3), ([10], 2), ([9000], 8), ([9000] * 2, 12)]
)
def test_workers_start_together_where_there_will_be_work(monkeypatch, megabytes, started):
    children = []
    monkeypatch.setattr(local, "_Child", children.append)
    local.LocalPool("the setup", 12, [one << 20 for one in megabytes])
    assert len(children) == started
