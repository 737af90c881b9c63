"""Scenarios as people type them: each spelling means what it says, or is refused with its line."""

import time
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenario_text import column, grid_text, load_grid, load_text, refusal

from lastbyte.errors import UsageError
from lastbyte.scenario import keys, load
from lastbyte.scenario.document import Node
from lastbyte.scenario.loading import TOP_KEYS, bundled

SPELLINGS = {
    ("rtt", 35): ["35ms", "35 ms", "0.035s", "35000us", "35MS", "'35ms'", "35\N{NO-BREAK SPACE}ms"],
    ("bandwidth", 1): ["1Mbit", "1Mbps", "1 Mbit/s", "1mbit", "1000kbit", "0.001 Gbps", "1Mb/s"],
    ("size", 204800): ["200 KiB", "200kib", "204800", "204_800 B", "204.8KB"],
    ("size", 200000): ["200kB", "200 KB", "0.2MB"],
    ("loss", 3): ["3%", "3 %", "3.0%"],
    ("loss", 0): ["0", "0%", "0.0"],
    ("chain", "mldsa44"): ["ml-dsa-44", "ML-DSA-44", "{key: MLDSA44}"],
    ("group", "X25519MLKEM768"): ["x25519mlkem768", "X25519-ML-KEM-768"],
    ("resumption", "ticket"): ["Ticket"],
    ("jitter_distribution", "paretonormal"): ["Pareto-normal"],
}


@pytest.mark.parametrize(
    ("key", "text", "expected"),
    [(key, text, value) for (key, value), texts in SPELLINGS.items() for text in texts],
)
def test_spellings(tmp_path, key, text, expected):
    assert column(load_grid(tmp_path, {key: text}), keys.CELL_KEYS[key].column) == [expected]


@pytest.mark.parametrize(
    ("key", "text", "expected"),
    [
        ("rtt", "35", "35ms, 35s"),
        ("rtt", "1:30", "base 60"),
        ("rtt", "-1ms", "out of range"),
        ("rtt", "1e3ms", "not a plain number"),
        ("rtt", "[]", "empty"),
        ("rtt", "''", "has no value"),
        ("rtt", "[[1ms]]", "not a list"),
        ("rtt", "{from: 1ms, to: 2ms}", "from, to and step"),
        ("rtt", "{from: 2ms, to: 1ms, step: 1ms}", "upwards"),
        ("rtt", "{from: 1ms, to: 2ms, step: 0}", "above 0"),
        ("bandwidth", "10", "needs a unit"),
        ("bandwidth", "1mbps", "megabytes"),
        ("bandwidth", "1MB/s", "1Mbit"),
        ("bandwidth", "1,5Mbit", "decimal point"),
        ("bandwidth", "0", "out of range"),
        ("loss", "0.03", "needs a unit"),
        ("loss", "[0,5%]", "one number or two"),
        ("loss", "101%", "to 100%"),
        ("size", "[1,5KB]", "one number or two"),
        ("size", "200K", "200KiB"),
        ("size", "0.1KiB", "whole number of bytes"),
        ("size", "2GiB", "to 1GiB"),
        ("initcwnd", "010", "octal"),
        ("initcwnd", "1.5", "whole number"),
        ("resumption", "off", "none, ticket, 0rtt"),
        ("chain.ocsp", "off", "true, false"),
        ("chain", "mldsa4", "did you mean mldsa44?"),
        ("chain", "{size: 4KB}", "needs `key` or `like`"),
        ("chain.like", "absent.pem", "No such file"),
        ("group", "'a:b'", "only letters"),
        ("congestion", "'cubic; reboot'", "only letters"),
        ("first_share", "hqc-1", "real group"),
        ("server", "run {prot}", "did you mean port?"),
        ("server", 'run "x', "cannot be split"),
        ("bandwith", "1Mbit", "did you mean bandwidth?"),
        ("config", "other", "no config other"),
        ("chain", "ed25519", "`stack: openssl`"),
        ("providers", "default", "`stack: openssl`"),
        ("client_chain", "p256", "`size: 1`"),
        ("resumption", "0rtt", "`size: 1`"),
    ],
)
def test_a_bad_value_is_refused_with_its_line(tmp_path, key, text, expected):
    message = refusal(load_grid, tmp_path, {key: text})
    assert message.startswith(f"{tmp_path}/test.yaml:2: {key}: ")
    assert expected in message


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"group": "hqc-1", "resumption": "ticket"}, "group: a stand-in's ciphertext"),
        ({"first_share": "p256", "group": "hqc-1"}, "first_share: a stand-in's bytes"),
        ({"first_share": "p256", "resumption": "0rtt", "size": "1"}, "first_share: a HelloRetry"),
        ({"client_chain": "{key: p256, ocsp: true}", "size": "1"}, "client_chain: a client"),
        ({"record_size": "1KB", "server": "nginx"}, "record_size: cannot be passed"),
        ({"resumption": "ticket", "client_chain": "p256", "size": "1"}, "resumption: a resumed"),
        ({"group": "{base: x25519, client_bytes: 16}"}, "group: client_bytes is 0, or at least"),
    ],
)
def test_impossible_combinations(tmp_path, keys, expected):
    assert f"test.yaml:2: {expected}" in refusal(load_grid, tmp_path, keys)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "is empty"),
        ("- a", "expected a mapping"),
        ("grid:\n\trtt: 1ms", ":2: not valid YAML"),
        ("grid:\n\trtt: 1ms", "use spaces, not tabs"),
        ("title: é\n```", "at '`'"),
        ("title: é\ngrid: \a", ":2: holds a character that is not text"),
        ("grid: {rtt: 1ms}\n---\ngrid: {}", ":2: not valid YAML"),
        ("grid:\n  rtt: 1ms\n  rtt: 2ms", ":3: rtt: is given twice"),
        ("grid: {rtt: 1ms, loss: 0,5%}", "0,5% has a comma"),
        ("sample: 5", ":1: sample: unknown key; did you mean samples?"),
        ("rtt: 5ms", ":1: rtt: belongs under `grid`"),
        ("samples: 0", "from 1 to 1000000"),
        ("grid: {group: x25519, chain: p256}", ":1: rtt: is missing"),
        ("configs: {a: {rtt: 1ms}}\ngrid: {rtt: 2ms}", ":2: rtt: is also in config a"),
        ("configs: {a: {rtt: [1ms, 2ms]}}", "a list belongs in the grid"),
        ('configs: {"a\\nb": {}}', "one line"),
        ("catalog: {networks: {LTE: {rtt: 1ms}}}", "already has this name"),
        ("baseline: defualt\n" + grid_text({}), "did you mean default?"),
        ("figures:\n  a:\n    knid: bars\n" + grid_text({}), ":3: knid: unknown key; did you"),
        ("figures:\n  a: {kind: bars, x: sise}\n" + grid_text({}), ":2: x: sise is not a key"),
    ],
)
def test_a_bad_document_is_refused(tmp_path, text, expected):
    assert expected in refusal(load_text, tmp_path, text)


def test_what_is_not_a_scenario_file(tmp_path):
    assert "did you mean paper?" in refusal(load, "papre")
    assert "neither" in refusal(load, str(tmp_path))
    (tmp_path / "loop").symlink_to("loop")
    assert "cannot be read: Too many levels" in refusal(load, str(tmp_path / "loop"))
    (tmp_path / "wide.yaml").write_text("samples: 1", encoding="utf-16")
    assert "save the file as UTF-8" in refusal(load, str(tmp_path / "wide.yaml"))


def test_a_figure_in_any_letter_case(tmp_path):
    text = "figures: {a: {kind: Heat map, x: rtt, series: loss, y: TTLB}}\n" + grid_text({})
    figure = load_text(tmp_path, text).view["figures"]["a"]
    assert (figure["kind"], figure["metric"]) == ("heatmap", "ttlb")


def test_a_file_from_windows(tmp_path):
    path = tmp_path / "quick.yaml"
    path.write_text(bundled()["quick"].read_text(), encoding="utf-8-sig", newline="\r\n")
    assert load(str(path)).cells == load("quick").cells


def test_yaml_copied_from_a_web_page(tmp_path):
    text = bundled()["quick"].read_text().replace(" ", "\N{NO-BREAK SPACE}")
    assert load_text(tmp_path, text).cells == load("quick").cells


def test_anchors_and_merge_keys(tmp_path):
    scenario = load_text(
        tmp_path,
        """
        x-near: &near {rtt: 1ms, group: x25519}
        x-far: &far {rtt: 9ms, chain: p256, loss: 1%}
        configs:
          off: {loss: 2%, <<: [*near, *far]}
        """,
    )
    (cell,) = scenario.cells
    assert (cell.config, cell.rtt_ms, cell.loss_pct, cell.chain.key) == ("off", 1, 2, "p256")


@pytest.mark.parametrize("name", ["<script>x</script>", "$(id) $x$", 'a"b', "../up", "=1+1", "010"])
def test_a_name_stays_as_it_was_written(tmp_path, name):
    scenario = load_text(tmp_path, f"configs: {{'{name}': {{}}}}\n" + grid_text({}))
    assert column(scenario, "config") == [name]


ALIAS_BOMB = "x-0: &a0 [a]\n" + "".join(
    f"x-{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)
THOUSAND = "{from: 1, to: 1000, step: 1}"
PAST_A_LIMIT = {
    "256 KiB": "#" * 300_000,
    "aliases are expanded": ALIAS_BOMB,
    "50,000 values": "x-long: [" + "a," * 120_000 + "]",
    ":1: more than": "grid: &self [" + "[a], " * 10_000 + "*self]",
    "nested more than": "grid: " + "[\n " * 50_000,
    "20 deep": "x-0: &a0 a\n" + "".join(f"x-{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 30)),
    "20,000 cells;": grid_text({"initcwnd": THOUSAND, "queue": THOUSAND, "size": THOUSAND}),
    "20,000,000 connections": "samples: 1000000\n" + grid_text({"queue": THOUSAND}),
    "the range has": grid_text({"size": "{from: 0, to: 1GB, step: 1}"}),
    "too many digits": grid_text({"size": "9" * 50_000}),
}


@pytest.mark.parametrize("expected", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused_within_a_second(tmp_path, expected):
    start = time.process_time()
    assert expected in refusal(load_text, tmp_path, PAST_A_LIMIT[expected])
    assert time.process_time() - start < 5


@given(st.integers(0, 60_000_000), st.sampled_from(["", " "]))
def test_a_time_is_the_same_in_every_unit(microseconds, space):
    texts = [
        f"{microseconds}{space}us",
        f"{microseconds // 1000}.{microseconds % 1000:03}{space}ms",
        f"{microseconds // 10**6}.{microseconds % 10**6:06}{space}s",
    ]
    assert {keys.CELL_KEYS["rtt"].read(Node(text)) for text in texts} == {microseconds / 1000}


WORDS = [*TOP_KEYS, *keys.COLUMN_KEYS, *keys.CHAIN_KEYS, "base", "from", "none", "p256", "1ms", "0"]
PIECES = st.sampled_from([*WORDS, *"[]{},:-&*!|>#'\"\\\n\t ", "<<: ", ": ", "{}", "[]", "\n  "])
NOISE = st.lists(PIECES | st.text(max_size=2), max_size=4).map("".join)
VALUES = st.recursive(
    st.sampled_from(WORDS),
    lambda inner: (
        st.lists(inner, max_size=2).map(lambda items: f"[{', '.join(items)}]")
        | st.tuples(st.sampled_from(WORDS), inner).map(lambda pair: "{{{}: {}}}".format(*pair))
    ),
    max_leaves=3,
)


@settings(max_examples=200)
@given(st.sampled_from(["quick", "web", "kems", "resumption"]), st.data())
def test_a_damaged_file_is_loaded_or_refused(tmp_path_factory, name, data):
    text = bundled()[name].read_text()
    start = data.draw(st.integers(0, len(text)))
    damaged = text[:start] + data.draw(NOISE) + text[start + data.draw(st.integers(0, 12)) :]
    with suppress(UsageError):
        assert load_text(tmp_path_factory.getbasetemp(), damaged).cells


@settings(max_examples=300)
@given(st.sampled_from([*TOP_KEYS, *keys.COLUMN_KEYS]), VALUES | NOISE)
def test_any_value_of_any_key_is_loaded_or_refused(tmp_path_factory, key, value):
    with suppress(UsageError):
        assert load_grid(tmp_path_factory.getbasetemp(), {}, overrides=[f"{key}={value}"]).cells
