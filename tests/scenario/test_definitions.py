"""A key or a column is defined in one place, and everything else follows from that."""

import json
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import replace
from pathlib import Path

import pytest
from scenario_text import load_grid, load_text, refusal

import lastbyte
from lastbyte.scenario import Link
from lastbyte.scenario.keys import HANDSHAKE_KEYS

TESTS = Path(__file__).parents[1]
NEW_KEY = """
    damage_pct: float = Key(
        "damage", "Damage", PERCENTAGE.between("0%", "9%"), "packets that are damaged", "0%",
        in_seed=True, makes_random=True).field()
"""
USE = """
import json, sys
from pathlib import Path
import lastbyte, simulated
from lastbyte.scenario import Link, ScenarioError, reference

folder = Path(sys.argv[1])
scenario = simulated.load(folder, simulated.PAIR + "grid: {rtt: 35ms, damage: [0%, 2%]}")
run = simulated.simulate(folder / "run", scenario, change=lambda *_: {"retries": 3})
new, old = lastbyte.load(run).samples, lastbyte.load(sys.argv[2]).samples
cells = lastbyte.runfolder.read_record(run)["scenario"]["cells"]
try:
    simulated.load(folder, simulated.PAIR + "grid: {rtt: 35ms, damage: 10%}")
except ScenarioError as error:
    refused = error.problem
print(json.dumps({
    "links": [cell.link.damage_pct for cell in scenario.cells],
    "seeds": [cell.link.seed(1, 0) for cell in scenario.cells],
    "random": [cell["random"] for cell in cells],
    "seed_group": [cell["seed_group"] for cell in cells],
    "refused": refused,
    "reference": reference.with_current_tables("<!-- LINK_KEYS -->\\n"),
    "new": [sorted(set(new.damage_pct)), sorted(set(new.retries))],
    "old": [sorted(set(old.damage_pct)), int(old.retries.count()), len(old)],
}))
"""


def insert(file, before, addition):
    text = file.read_text()
    assert text.count(before) == 1
    file.write_text(text.replace(before, addition + before))


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """What a copy of lastbyte does once it has one more link key and one more column."""
    folder = tmp_path_factory.mktemp("extended")
    ignored = shutil.ignore_patterns("bin", "__pycache__")
    copy = shutil.copytree(Path(lastbyte.__file__).parent, folder / "lastbyte", ignore=ignored)
    insert(copy / "scenario/link.py", "    # fmt: on\n", NEW_KEY)
    insert(copy / "runfolder/columns.py", '    "host": str,\n', '    "retries": int,\n')
    output = subprocess.check_output(
        # Without -S, the editable install would be imported in place of the copy.
        [sys.executable, "-S", "-c", USE, folder, TESTS / "data/format-1"],
        env={
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONPATH": f"{folder}:{TESTS}:{sysconfig.get_path('purelib')}",
        },
    )
    return json.loads(output)


def test_a_new_link_key_needs_only_its_definition(extended):
    assert extended["links"] == [0, 0, 2, 2]
    assert extended["random"] == [False, False, True, True]
    assert extended["seed_group"] == [0, 0, 1, 1]
    assert extended["seeds"][0] == Link(rtt_ms=35).seed(1, 0) != extended["seeds"][2]
    assert "from 0% to 9%" in extended["refused"]
    assert "| `damage` | packets that are damaged |" in extended["reference"]
    assert extended["new"][0] == [0, 2]
    assert extended["old"][0] == [0]


def test_a_new_column_needs_only_its_declaration_and_is_blank_in_older_runs(extended):
    assert extended["new"][1] == [3]
    assert extended["old"][1:] == [0, 48]


def test_seeds_are_those_of_the_first_release():
    link = Link(rtt_ms=35, bandwidth_mbit=5, uplink_mbit=1, loss_pct=3, jitter_ms=2.5)
    assert [link.seed(1, 0), link.seed(7, 999)] == [38016727128875840, 15434489577319598]
    assert replace(link, initcwnd=20, mtu=1280).seed(1, 0) == link.seed(1, 0)


def test_cells_share_a_profile_unless_a_handshake_key_differs(tmp_path):
    keys = {"rtt": "[1ms, 2ms]", "size": "[0, 1]", "compression": "[none, zlib]"}
    cells = load_grid(tmp_path, keys).cells
    assert len({cell.profile_identity for cell in cells}) == 2
    for key in HANDSHAKE_KEYS.values():
        assert replace(cells[0], **{key.column: "x"}).profile_identity != cells[0].profile_identity


PRECISE = """
    precision: 2%
    configs: {a: {group: x25519}, none: {group: secp256r1}}
    grid: {rtt: 1ms, chain: p256}
"""


def test_precision_needs_something_to_compare(tmp_path):
    assert load_text(tmp_path, PRECISE).precision_pct == 2
    assert load_text(tmp_path, PRECISE, precision="0.5%").precision_pct == 0.5
    assert load_text(tmp_path, PRECISE, precision="none").precision_pct is None
    assert load_text(tmp_path, PRECISE, overrides=["config=a"]).precision_pct is None
    assert "--precision: no cell has a baseline" in refusal(load_grid, tmp_path, {}, precision="1%")
    assert "needs a unit" in refusal(load_text, tmp_path, PRECISE, precision="1")
