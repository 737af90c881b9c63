"""Baselines, and what a scenario declares for its analysis."""

from pathlib import Path

import pytest
import simulated

from lastbyte import scenario, selection
from lastbyte.errors import UsageError

CONFIGS = """
configs:
  old: {group: x25519, chain: rsa2048}
  hybrid: {group: X25519MLKEM768, chain: rsa2048}
  new: {group: X25519MLKEM768, chain: mldsa44, initcwnd: 20}
"""


def baselines(folder, text, column):
    plain = simulated.load(folder, text).resolved()
    names = {cell["columns"]["cell"]: column(cell["columns"]) for cell in plain["cells"]}
    found = selection.baselines(plain["cells"], plain["view"]["baseline"])
    return {names[cell]: names[baseline] for cell, baseline in found.items()}


def test_a_baseline_differs_only_in_what_its_config_sets(tmp_path):
    text = CONFIGS + "grid: [{rtt: [1ms, 2ms], config: [old, new]}, {rtt: 3ms, config: new}]"
    assert baselines(tmp_path, text, lambda c: f"{c['config']} {c['rtt_ms']:g}") == {
        **{"old 1": "old 1", "new 1": "old 1"},
        **{"old 2": "old 2", "new 2": "old 2"},
    }


def test_a_baseline_by_key_needs_every_other_key_alike(tmp_path):
    text = CONFIGS + "baseline: {group: x25519}\ngrid: {rtt: 1ms}"
    assert baselines(tmp_path, text, lambda c: c["config"]) == {"old": "old", "hybrid": "old"}


def test_a_baseline_that_could_be_either_of_two_is_blank():
    cells = [
        {"columns": {"cell": number, "size": size}, "derived": {}}
        for number, size in enumerate([1, 2, 3])
    ]
    assert selection.baselines(cells, {"size": [1, 2]}) == {0: 0, 1: 1}


def test_the_paper_has_55_cells_and_each_is_in_a_figure():
    def conditions(**options):
        cells = scenario.load("paper", **options).cells
        return {selection.conditions(cell.columns(), ["cell"]) for cell in cells}

    figures = [conditions(only=f"figure-{number}") for number in range(1, 7)]
    assert [len(cells) for cells in figures] == [24, 8, 8, 8, 8, 5]
    assert set.union(*figures) == conditions()
    assert len(conditions()) == 55


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("{kind: lines}", "needs x"),
        ("{kind: lines, x: rrt}", "rtt"),
        ("{kind: lines, x: rtt, y: speed}", "not a metric"),
        ("{kind: lines, x: rtt, series: rtt}", "only one of"),
        ("{kind: cdf, y: ttlb_increase}", "plain metric"),
        ("{kind: heatmap, x: rtt}", "needs series"),
        ("{kind: cdf, where: {rtt: 9ms}}", "no cell"),
        ("{kind: cdf, mix: {rtt: [1ms, 9ms]}}", "no cell to pool"),
        ("{kind: cdf, mix: {rtt: {1ms: 1, 1.0ms: 2}}}", "twice"),
        ("{kind: cdf, published: [{says: s}]}", "exactly one"),
        ("{kind: cdf, published: [{says: s, within: 5%}]}", "needs the published value"),
        ("{kind: cdf, published: [{says: s, within: 5, value: 1}]}", "such as 5%"),
        ("{kind: cdf, published: [{says: s, between: [2, 1]}]}", "lower limit first"),
    ],
)
def test_a_bad_figure_is_refused_with_its_line(tmp_path, body, message):
    with pytest.raises(UsageError, match=f"(?s)yaml:8.*{message}"):
        simulated.load(tmp_path, f"{CONFIGS}grid: {{rtt: 1ms}}\nfigures:\n  f: {body}")


def test_the_manuals_example_loads(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/figures.md").read_text()
    example = manual.split("```yaml")[1].split("```")[0]
    assert len(simulated.load(tmp_path, example, only="by-size").cells) == 6
