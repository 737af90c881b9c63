"""Fixtures for the optional tools, and the rule that CI skips nothing."""

import os
import pwd
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import hypothesis
import pytest

from lastbyte import programs

BUILD = Path(__file__).parent.parent / "build"
SEARCH_PATH = os.pathsep.join([str(BUILD / "tools/bin"), os.environ["PATH"]])

# Under sudo the command would become the caller, to whom root's test folders are closed.
os.environ.pop("SUDO_UID", None)
# A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit it.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Property tests repeat exactly, and leave nothing in the checkout.
hypothesis.settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
hypothesis.settings.load_profile("seeded")
hypothesis_home = tempfile.TemporaryDirectory(prefix="hypothesis-")
hypothesis.configuration.set_hypothesis_home_dir(hypothesis_home.name)


def fail_a_skip_in_ci(report):
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"CI must not skip a test. {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_a_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_a_skip_in_ci((yield))


def tool(name, remedy):
    path = shutil.which(name, path=SEARCH_PATH)
    if path is None:
        pytest.skip(f"needs {name}: {remedy}")
    return Path(path)


@pytest.fixture(scope="session")
def openssl():
    path = tool("openssl", "make tools")
    version = subprocess.check_output([path, "version"], text=True)
    if [int(part) for part in re.findall(r"\d+", version)[:2]] < [3, 5]:
        pytest.skip("needs OpenSSL 3.5 or later: make tools")
    return path


@pytest.fixture(scope="session")
def nginx():
    path = tool("nginx", "make tools")
    options = subprocess.check_output([path, "-V"], stderr=subprocess.STDOUT, text=True)
    if re.search(r"OpenSSL (1\.|3\.[0-4]\.)", options):
        pytest.skip("needs nginx on OpenSSL 3.5 or later: make tools")
    return path


@pytest.fixture
def nginx_on_path(nginx, monkeypatch):
    monkeypatch.setenv("PATH", str(nginx.parent), prepend=os.pathsep)


@pytest.fixture(scope="session")
def user_namespace():
    """In one, root can no longer enter the closed home of whoever called sudo."""
    if subprocess.call(["unshare", "--map-root-user", "test", "-r", __file__]):
        pytest.skip("needs a user namespace that can read the checkout: run it without sudo")


@pytest.fixture(scope="session")
def real_time():
    if subprocess.call(["chrt", "--fifo", "12", "true"], stderr=subprocess.DEVNULL):
        pytest.skip("needs real-time priority: use sudo")


@pytest.fixture(scope="session")
def tshark():
    return tool("tshark", "sudo apt-get install tshark")


@pytest.fixture(scope="session")
def chromium():
    return tool("chromium", "sudo apt-get install chromium")


@pytest.fixture
def page(chromium):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium).new_page()


@pytest.fixture
def sanitized(monkeypatch):
    """Has this test, and all that it starts, use the programs built with ASan and UBSan."""
    monkeypatch.setenv(programs.FOLDER_VARIABLE, str(BUILD / "sanitized"))
    return programs.folder()


@pytest.fixture(scope="session")
def guest():
    """The module that runs a command in a guest kernel with real netem."""
    from lastbyte.testbed import guest

    if reason := guest.unavailable():
        pytest.skip(reason)
    return guest


@pytest.fixture
def callers_folder(monkeypatch):
    """A folder of the user called nobody, as if that user had called sudo."""
    if os.getuid() != 0:
        pytest.skip("needs root")
    nobody = pwd.getpwnam("nobody")
    monkeypatch.setenv("SUDO_UID", str(nobody.pw_uid))
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, nobody.pw_uid, nobody.pw_gid)
        yield Path(folder)


@pytest.fixture
def importable(monkeypatch):
    """Lets a sandbox run generators from the test's file."""
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
