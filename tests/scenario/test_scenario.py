"""The scenario model: crossing, presets, baselines, --set and the round trip through JSON."""

import json
import pickle
from pathlib import Path

import pytest
from scenario_text import column, load_grid, load_text, refusal

from lastbyte.scenario import Scenario, load, load_view
from lastbyte.scenario.loading import bundled
from lastbyte.scenario.reference import with_current_tables

TWO_CONFIGS = """
    samples: 7
    configs:
      old: {group: x25519, chain: rsa2048}
      new: {group: X25519MLKEM768, chain: {key: rsa2048, size: 16KB}, initcwnd: 20}
    grid:
      rtt: [35ms, 200ms]
      size: [0, 50KiB]
    figures:
      far: {kind: lines, where: {rtt: 200ms}, x: size, y: ttlb_increase}
"""


def compared(scenario, name):
    return [[cell.columns()[name] for cell in group] for group in scenario.comparison_groups()]


def test_configs_cross_the_grid_and_the_first_is_the_baseline(tmp_path):
    scenario = load_text(tmp_path, TWO_CONFIGS)
    assert [(cell.config, cell.rtt_ms, cell.size_bytes) for cell in scenario.cells] == [
        (config, rtt, size) for rtt in (35, 200) for size in (0, 51200) for config in ("old", "new")
    ]
    assert column(scenario, "cell") == list(range(8))
    assert scenario.view["baseline"] == {"config": "old"}
    assert compared(scenario, "initcwnd") == [[10, 20]] * 4
    assert column(scenario, "stand_in")[:2] == [False, True]
    assert column(scenario, "chain")[:2] == ["rsa2048", "rsa2048, 16KB (stand-in)"]


def test_defaults(tmp_path):
    scenario = load_grid(tmp_path, {"bandwidth": "5Mbit"})
    (cell,) = scenario.cells
    assert (scenario.samples, scenario.seed, scenario.timeout_ms) == (1000, 1, 120_000)
    assert (scenario.lag_budget.share_pct, scenario.lag_budget.floor_ms) == (0.5, 0.3)
    assert (cell.uplink_mbit, cell.loss_pct, cell.queue, cell.mtu) == (5, 0, 1000, 1500)
    assert (cell.placement, cell.congestion, cell.stack) == ("path", "cubic", "s2n")
    assert (cell.resumption, cell.first_share, cell.server) == ("none", None, None)
    assert cell.chain.key_types == ("p256",) * 3


def test_a_list_of_grids_is_their_union_without_repeats(tmp_path):
    scenario = load_text(
        tmp_path,
        """
        configs: {a: {group: x25519, chain: p256}, b: {group: secp256r1, chain: p256}}
        grid:
          - {rtt: [10ms, 20ms]}
          - {rtt: [0.02s, 30ms], config: b, chain.issuer_key: p256}
        """,
    )
    assert [f"{cell.config}{cell.rtt_ms}" for cell in scenario.cells] == [
        "a10", "b10", "a20", "b20", "b30"
    ]  # fmt: skip
    assert compared(scenario, "config") == [["a", "b"], ["a", "b"], ["b"]]


def test_a_range_is_exact_and_may_stand_in_a_list(tmp_path):
    scenario = load_grid(tmp_path, {"loss": "[{from: 0, to: 0.3%, step: 0.1%}, 5%]"})
    assert column(scenario, "loss_pct") == [0, 0.1, 0.2, 0.3, 5]


def test_keys_beside_a_network_win(tmp_path):
    (cell,) = load_grid(tmp_path, {"network": "Cable", "bandwidth": "2Mbit", "rtt": None}).cells
    assert (cell.network, cell.rtt_ms, cell.bandwidth_mbit, cell.uplink_mbit) == ("cable", 28, 2, 1)


@pytest.mark.parametrize(
    ("baseline", "keys", "name", "expected"),
    [
        ("{group: X25519}", "group: [x25519, hqc-1]", "group", ["x25519", "hqc-1 (stand-in)"]),
        ("{group: HQC1}", "group: [x25519, hqc-1]", "stand_in", [False, True]),
        ("{chain.size: none}", "group: x25519, chain.size: [none, 4KB]", "stand_in", [False, True]),
        ("{chain.key: p384}", "group: x25519, chain.key: [p384, p256]", "chain", ["p384", "p256"]),
        ("{bandwidth: 1Mbit}", "group: x25519, bandwidth: [1Mbit, 2Mbit]", "uplink_mbit", [1, 2]),
        ("{network: lte}", "group: x25519, network: [lte, dsl]", "bandwidth_mbit", [12, 1.5]),
        (
            "{client_chain: none}",
            "group: x25519, client_chain: [none, p384]",
            "client_chain_key",
            [None, "p384"],
        ),
    ],
)
def test_a_baseline_ignores_what_follows_from_it(tmp_path, baseline, keys, name, expected):
    text = f"baseline: {baseline}\ngrid: {{rtt: [1ms, 2ms], size: 1, chain: p256, {keys}}}"
    assert compared(load_text(tmp_path, text), name) == [expected, expected]


def test_a_scenario_adds_to_the_catalog(tmp_path):
    scenario = load_text(
        tmp_path,
        """
        catalog:
          groups: {mine: {base: P-256, client_bytes: 1KB, server_bytes: 2000}}
          chains: {deep: {key: p256, issuer_key: rsa2048, intermediates: 2, about: mine}}
          networks: {office: {rtt: 3ms, loss: 1%}}
        grid: {group: mine, chain: deep, network: office}
        """,
    )
    (cell,) = scenario.cells
    assert vars(cell.group) == {
        "name": "mine (stand-in)", "base": "secp256r1", "client_bytes": 1000, "server_bytes": 2000
    }  # fmt: skip
    assert cell.chain.key_types == ("p256", "rsa2048", "rsa2048", "rsa2048")
    assert (cell.rtt_ms, cell.loss_pct, cell.stand_in) == (3, 1, True)
    assert "office is unknown" in refusal(load_grid, tmp_path, {"network": "office"})


def test_a_first_share_equal_to_the_group_is_no_retry(tmp_path):
    scenario = load_grid(tmp_path, {"first_share": "[X25519, p256]"})
    assert [cell.first_share for cell in scenario.cells] == [None, "secp256r1"]
    assert column(scenario, "first_share") == ["x25519", "secp256r1"]


@pytest.mark.parametrize(
    ("override", "name", "expected"),
    [
        ("rtt=1s", "rtt_ms", {1000}),
        ("rtt=[1ms, 2ms]", "rtt_ms", {1, 2}),
        ("rtt=1ms,2ms", "rtt_ms", {1, 2}),
        ("size=0,50KiB", "size_bytes", {0, 51200}),
        ("rtt={from: 1ms, to: 3ms, step: 1ms}", "rtt_ms", {1, 2, 3}),
        ("initcwnd=30", "initcwnd", {30}),
        ("chain=ML-DSA-44", "chain", {"mldsa44"}),
        ("chain.size=[8KB, 9KB]", "chain_size_bytes", {8000, 9000}),
        ("chain.size=none", "chain", {"rsa2048"}),
        ("chain.key=p256", "chain", {"p256", "p256, 16KB (stand-in)"}),
        ("config=new", "config", {"new"}),
        ("configs.new.chain.size=5KB", "chain_size_bytes", {None, 5000}),
        ("network=lte", "rtt_ms", {70}),
        ("server=nginx -g 'a: b;' {port}", "server", {"nginx -g 'a: b;' '{port}'"}),
    ],
)
def test_set_replaces_a_key_throughout(tmp_path, override, name, expected):
    assert set(column(load_text(tmp_path, TWO_CONFIGS, overrides=[override]), name)) == expected


def test_set_reaches_the_top_level(tmp_path):
    overrides = ["seed=5", "timeout=2s", "lag_budget.share=2%", "baseline=new"]
    scenario = load_text(tmp_path, TWO_CONFIGS, overrides=overrides, samples=3)
    assert (scenario.samples, scenario.seed, scenario.timeout_ms) == (3, 5, 2000)
    assert (scenario.lag_budget.share_pct, scenario.lag_budget.floor_ms) == (2, 0.3)
    assert scenario.view["baseline"] == {"config": "new"}


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        (["rrt=1ms"], "did you mean rtt?"),
        (["rtt"], "expected KEY=VALUE"),
        (["rtt=5"], "--set: rtt: 5 needs a unit"),
        (["loss=0,5%"], "one number or two"),
        (["rtt=1ms", "rtt=2ms"], "set twice"),
        (["configs.nwe.group=x25519"], "did you mean new?"),
        (["lag_budget.flor=1ms"], "did you mean floor?"),
    ],
)
def test_a_bad_set_is_refused(tmp_path, overrides, expected):
    assert expected in refusal(load_text, tmp_path, TWO_CONFIGS, overrides=overrides)


def test_only_keeps_one_figure_and_follows_set(tmp_path):
    scenario = load_text(tmp_path, TWO_CONFIGS, only="far")
    assert (column(scenario, "cell"), column(scenario, "rtt_ms")) == ([0, 1, 2, 3], [200] * 4)
    moved = load_text(tmp_path, TWO_CONFIGS, only="far", overrides=["rtt=90ms"])
    assert column(moved, "rtt_ms") == [90] * 4


def test_a_view_is_read_against_an_earlier_run(tmp_path):
    cells = load("kems").resolved()["cells"]
    path = tmp_path / "view.yaml"
    path.write_text("mix: {group: {HQC-1: 3, X25519: 1}}")
    assert load_view(str(path), cells) == {
        "mix": {"group": [["hqc-1 (stand-in)", 3], ["x25519", 1]]}
    }
    path.write_text("title: x\nbaseline: {rtt: 1ms}")
    assert "view.yaml:2: baseline: no cell" in refusal(load_view, str(path), cells)


@pytest.mark.parametrize("name", bundled())
def test_a_bundled_scenario_survives_json_and_pickle(name):
    scenario = load(name)
    restored = Scenario.from_resolved(json.loads(json.dumps(scenario.resolved())))
    assert restored == scenario == pickle.loads(pickle.dumps(scenario))
    assert restored.resolved() == scenario.resolved()


def test_every_key_survives_json(tmp_path):
    keys = {"stack": "openssl", "providers": "default:lib/a.so", "server": "run {port} 'a b'"}
    scenario = load_grid(tmp_path, keys | {"first_share": "p384", "resumption": "ticket"})
    restored = Scenario.from_resolved(json.loads(json.dumps(scenario.resolved())))
    assert restored == scenario
    (cell,) = restored.cells
    assert cell.providers == ("default", str(tmp_path / "lib/a.so"))
    assert cell.server == ("run", "{port}", "a b")
    assert cell.locate("server").endswith("test.yaml:4: server")


def test_a_range_on_the_command_line_makes_two_thousand_cells(tmp_path):
    scenario = load_text(tmp_path, TWO_CONFIGS, overrides=["rtt={from: 1ms, to: 500ms, step: 1ms}"])
    assert len(scenario.cells) == 2000


@pytest.mark.parametrize(("name", "key"), [("scenario", "client_initcwnd"), ("pages", "pause")])
def test_the_reference_tables_are_current(name, key):
    page = (Path(__file__).parents[2] / f"docs/{name}.md").read_text()
    assert f"| `{key}` |" in page
    assert with_current_tables(page) == page, "python -m lastbyte.scenario.reference PAGE"
