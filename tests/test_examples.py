"""Every bundled scenario and every example in the docs really runs."""

import re
from pathlib import Path

import pandas as pd
import pytest
from http3 import need_quic
from scenario_text import need_stack
from sweeps import lastbyte, sweep

from lastbyte.scenario import Chain, load
from lastbyte.scenario.loading import bundled
from lastbyte.testbed.certificates import Issuer

DOCS = Path(__file__).parent.parent / "docs"
EXAMPLES = {
    f"{page}-{number}": text
    for page in ("adding", "scenario")
    for number, text in enumerate(
        re.findall(r"```yaml\n(.*?)```", (DOCS / f"{page}.md").read_text(), re.DOTALL), start=1
    )
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_in_the_docs(tmp_path, name):
    text = EXAMPLES[name]
    if "openssl" in text:
        need_stack("openssl")
    Issuer(tmp_path).issue(Chain("p256", scts=2)).chain.rename(tmp_path / "site.pem")
    samples = sweep(
        tmp_path, re.sub("samples: .*\n", "", text) + "samples: 1\nlag_budget: {floor: 1s}"
    )
    assert len(samples) >= 2
    assert set(samples.status) == {"ok"}


# Chromium takes seconds to start, so test_interop.py runs that example's client alone.
@pytest.mark.parametrize("name", [name for name in bundled() if name != "chromium"])
def test_a_bundled_scenario_runs_and_draws_its_figures(tmp_path, request, name):
    scenario = load(name)
    for stack in {cell.stack for cell in scenario.cells}:
        need_stack(stack)
    if any(cell.protocol == "h3" for cell in scenario.cells):
        need_quic()
    # The short timeout cuts off a lossy sample that would otherwise take a minute.
    options = ["--samples", 2, "--set", "timeout=4s", "--set", "lag_budget.floor=1s"]
    if any(cell.page for cell in scenario.cells):
        options += ["--set", "rtt=10ms", "--set", "bandwidth=50Mbit"]
    if any(cell.server or cell.client for cell in scenario.cells):
        request.getfixturevalue("nginx_on_path")
        options.append("--allow-exec")
    lastbyte("run", name, "--out", tmp_path / "run", *options)
    samples = pd.read_csv(tmp_path / "run/samples.csv")
    assert len(samples) == 2 * len(scenario.cells)
    assert set(samples.status[samples.loss_pct == 0]) == {"ok"}
    drawn = {path.stem for path in (tmp_path / "run/figures").glob("*.png")}
    assert drawn and drawn >= scenario.view["figures"].keys()
