import pytest

from scenelabel.models.datasets import camvid
from scenelabel.models.datasets.street import Street
from scenelabel.models.hough.training import train
from scenelabel.models.labelclass import thing_ids


@pytest.fixture(scope="package")
def streets():
    return [Street(seed, 320, 184).draw(time) for seed in range(8) for time in (0, 4)]


@pytest.fixture(scope="package")
def forest(streets):
    return train(streets, thing_ids(camvid.CLASSES), seed=0, trees=3)
