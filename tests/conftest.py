import os
from pathlib import Path

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(scope="session")
def data():
    """The folder that holds camvid/, jaad/ and kitti/."""
    if not os.environ.get("SCENELABEL_DATA"):
        pytest.skip("SCENELABEL_DATA is not set")
    return Path(os.environ["SCENELABEL_DATA"]).resolve()
