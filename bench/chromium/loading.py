"""Loads pages in Chromium over one lane, from nginx, and records each load as a HAR file."""

import base64
import json
import os
import shutil
import ssl
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from playwright.sync_api import Browser, sync_playwright

from bench.chromium import site
from bench.chromium.recorder import Recorder
from lastbyte.errors import LastbyteError
from lastbyte.scenario import Cell, Scenario
from lastbyte.testbed import links
from lastbyte.testbed.certificates import HOST_NAME
from lastbyte.testbed.ends.profiles import issue_profiles
from lastbyte.testbed.host.namespace import tool
from lastbyte.testbed.links.base import SERVERS, address
from lastbyte.testbed.sweep import pace
from lastbyte.testbed.sweep.crew import Crew
from lastbyte.testbed.sweep.job import Job

POLICIES = Path("/etc/chromium")
FLAGS = ("--disable-background-networking", "--disable-component-update", "--disable-quic")
LONGEST_LOAD_S = 60
HOLD_MS = 3_600_000


class Load(NamedTuple):
    time_ms: float
    """From the start of the document's request to the last byte, as Chromium times them."""
    har: Path


def record(scenario: Scenario, cell: Cell, loads: int, folder: Path) -> Iterator[Load]:
    """Call it in a sandbox. The cell's server must serve the page's files."""
    [profile] = issue_profiles([cell], Path(scenario.directory))
    _trust(profile.credentials.root)
    crew = Crew("crew", pace.crew_cores()[0], links.choose("auto"), [profile], scenario)
    [lane] = crew.lanes.acquire([cell.link])
    crew.start_on([lane], [replace(Job.check(profile), timeout_ms=HOLD_MS, only_holds=True)])
    names = f"--host-resolver-rules=MAP {HOST_NAME} {address(SERVERS, lane.number)},MAP * ~NOTFOUND"
    flags = [*FLAGS, names, *["--disable-http2"] * (cell.protocol == "h1")]
    with suppress(PermissionError):
        os.nice(-10)  # Other work on the machine would lengthen Chromium's pauses.
    with crew.client.entered(), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        time.sleep(1)  # Chromium is busy for a while after it has started.
        for number in range(loads):
            yield _load(browser, cell, folder / f"{cell.number}-{number}.har")


def _trust(root: Path) -> None:
    """The mount hides the machine's policies only inside the sandbox."""
    tool("mount", "-n", "-t", "tmpfs", "policies", str(POLICIES))
    certificate = base64.b64encode(ssl.PEM_cert_to_DER_cert(root.read_text())).decode()
    (managed := POLICIES / "policies/managed").mkdir(parents=True)
    (managed / "lastbyte.json").write_text(json.dumps({"CACertificates": [certificate]}))


def _load(browser: Browser, cell: Cell, har: Path) -> Load:
    assert cell.page
    with browser.new_context() as context:
        tab = context.new_page()
        recorder = Recorder(context.new_cdp_session(tab))
        tab.wait_for_timeout(500)
        tab.goto(site.url(cell.page, 0), wait_until="commit")
        deadline = time.monotonic() + LONGEST_LOAD_S
        while len(recorder.finished) < len(cell.page.requests):
            if time.monotonic() > deadline:
                raise LastbyteError(f"Chromium did not finish loading {cell.page.name}")
            tab.wait_for_timeout(100)
    recorder.write(har)
    return Load(recorder.time_ms, har)
