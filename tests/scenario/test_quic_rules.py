"""No key is ignored with `protocol: h3`, or without it."""

import json
import shutil

import pytest
from scenario_text import grid_text, load_grid, load_text, refusal

from lastbyte import programs
from lastbyte.testbed.ends import support

H3 = {"protocol": "h3"}


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("initcwnd", 20, "window of 10 datagrams"),
        ("client_initcwnd", 4, "window of 10 datagrams"),
        ("stack", "openssl", "s2n-tls only"),
        ("record_size", "1KB", "no TLS records"),
        ("resumption", "0rtt", "no 0-RTT over QUIC"),
        ("congestion", "vegas", "cubic, reno, bbr, but no vegas"),
        ("mtu", 1227, "1228 to 1500"),
        ("mtu", 9000, "1228 to 1500"),
    ],
)
def test_a_key_that_h3_lacks_is_refused_at_its_line(tmp_path, key, value, words):
    message = refusal(load_grid, tmp_path, {key: value, "size": 1} | H3)
    assert f":2: {key}: " in message
    assert words in message


@pytest.mark.parametrize("key", [{"initial_datagram": 1350}, {"quic_retry": "true"}])
def test_quics_keys_are_refused_over_tcp(tmp_path, key):
    assert load_grid(tmp_path, key | H3).cells
    assert "only QUIC" in refusal(load_grid, tmp_path, key | {"protocol": "[h2, h3]"})


def test_the_first_datagrams_must_fit_the_mtu(tmp_path):
    assert load_grid(tmp_path, {"initial_datagram": 1252, "mtu": 1280} | H3).cells
    assert "1281" in refusal(load_grid, tmp_path, {"initial_datagram": 1253, "mtu": 1280} | H3)


def test_settings_that_cannot_reach_quic_are_refused(tmp_path):
    text = f"receive_buffer: auto\n{grid_text(H3)}"
    assert "receive_buffer is TCP's" in refusal(load_text, tmp_path, text)
    text = f"population: {{congestion: {{cubic: 1, reno: 1}}}}\n{grid_text(H3)}"
    assert "cannot draw congestion" in refusal(load_text, tmp_path, text)
    keys = {"server": "caddy", "congestion": "bbr"} | H3
    assert "that server's configuration" in refusal(load_grid, tmp_path, keys)


def test_only_h3_needs_a_profile_for_each_congestion_control(tmp_path):
    cells = load_grid(tmp_path, {"protocol": "[h2, h3]", "congestion": "[cubic, reno]"}).cells
    assert len({cell.profile_identity for cell in cells}) == 3


def test_a_build_without_quic_says_how_to_get_it(tmp_path, monkeypatch):
    shutil.copy(programs.find("lastbyte-client"), tmp_path)
    (tmp_path / "origins.json").write_text(json.dumps({"sources": ""}))
    monkeypatch.setenv(programs.FOLDER_VARIABLE, str(tmp_path))
    assert "make quic build" in refusal(support.check, load_grid(tmp_path, H3))
