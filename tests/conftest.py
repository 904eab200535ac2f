import os
import shutil
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(scope="session")
def data():
    """The folder that holds camvid/, jaad/ and kitti/."""
    if not os.environ.get("SCENELABEL_DATA"):
        pytest.skip("SCENELABEL_DATA is not set")
    return Path(os.environ["SCENELABEL_DATA"]).resolve()


@pytest.fixture
def spare_port():
    """Gives loopback ports that refuse connections until a test's server listens there.

    Each stays bound, so that Linux gives it to no other socket meanwhile.
    """

    def spare_port():
        holder = holders.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]

    with ExitStack() as holders:
        yield spare_port


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium from PATH. Tests that use it are marked `integration`."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "these tests need chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, chromium_sandbox=os.geteuid() != 0, args=["--disable-gpu"]
        )


@pytest.fixture
def page(browser):
    """A tab in which any error, or anything that its security policy blocks, fails the test."""
    page, errors = browser.new_page(), []
    page.on("pageerror", errors.append)
    page.on("console", lambda line: line.type == "error" and errors.append(line.text))
    yield page
    page.close()
    assert not errors


@pytest.fixture
def expect():
    from playwright.sync_api import expect

    expect.set_options(timeout=20_000)
    return expect
