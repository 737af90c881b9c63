"""Logs as people have them: each gives the visits of the clean one, or a message."""

import gzip
import os
import time
from collections import Counter
from contextlib import suppress
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenario_text import load_text, refusal

from lastbyte.errors import UsageError
from lastbyte.scenario.population import log

CLEAN = "rtt_ms,size_bytes\n35,1200\n120.5,1234567\n8,90\n"
RENAMED = "{file: log.csv, columns: {rtt_us: tcpinfo_rtt, size_bytes: bytes_sent}}"


def population(folder, content, spec="log.csv", samples=200):
    if content is not None:
        (folder / "log.csv").write_bytes(content if type(content) is bytes else content.encode())
    text = f"samples: {samples}\npopulation: {spec}\ngrid: {{group: x25519, chain: p256}}"
    return load_text(folder, text).population


SAME_AS_CLEAN = {
    "from Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR, no last newline": CLEAN.replace("\n", "\r").rstrip(),
    "another order": "size_bytes,rtt_ms\n90,8\n1200,35\n1234567,120.5\n",
    "title and blank rows": "Size\nExported on Monday, by me\n\n" + CLEAN.replace("\n", "\n,\n"),
    "comments": "#rtt_ms,size_bytes\n35,1200\n# rotated\n120.5,1234567\n8,90\n",
    "spreadsheet titles": CLEAN.replace("rtt_ms,size_bytes", '"RTT (ms)", Size [Bytes] '),
    "camel case": CLEAN.replace("rtt_ms,size_bytes", "rttMs,sizeBytes"),
    "units in values": "rtt,size\n35ms,1.2 kB\n0.1205 s,1234567\n8000µs,90B\n",
    "other units": "rtt_s,size_kb\n0.035,1.2\n1.205E-01,1234.567\n.008,0.09\n",
    "German": "rtt_ms;size_bytes\n35;1.200\n120,5;1.234.567\n8;90\n",
    "French": "rtt_ms;size_bytes\n35;1\u202f200\n120,500;1\u00a0234\u00a0567\n8,0;90\n",
    "thousands": 'rtt_ms,size_bytes\n35,"1,200"\n120.5,"1,234,567"\n8,90\n',
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "more columns": 'ua,rtt_min,rtt_ms,size\n"a, ""b""",1,35,1200\n"c\nd",2,120.5,1234567\n,3,8,90',
    "addresses": "ip," + CLEAN.rstrip().replace("\n", "\n192.0.2.1,"),
    "not UTF-8 elsewhere": CLEAN.encode().replace(b"\n", b",caf\xe9\n"),
    "a total": "day,rtt_ms,size\nMo,35,1200\nTu,120.5,1234567\nWe,8,90\nTotal,163.5,1235857\n",
    "two logs joined": "rtt_ms,size_bytes\n35,1200\nrtt_ms,size_bytes\n120.5,1234567\n8,90\n",
}


@pytest.mark.parametrize("way", SAME_AS_CLEAN)
def test_a_log_reads_as_the_clean_one(tmp_path, way):
    clean = population(tmp_path, CLEAN).visits
    assert set(zip(*clean.values(), strict=True)) == {(35, 1200), (120.5, 1234567), (8, 90)}
    assert population(tmp_path, SAME_AS_CLEAN[way]).visits == clean


def test_a_compressed_log(tmp_path):
    (tmp_path / "log.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert population(tmp_path, None, "log.csv.gz").visits == population(tmp_path, CLEAN).visits


def test_one_line_says_what_was_used_and_what_was_left_out(tmp_path):
    rows = ["a,35000,1200"] * 5 + ["a,8000,0", "a,-,5", "a,,5", "a,1,x", "a,1,2GB", "a,b,1,5", "a"]
    read = population(tmp_path, "\n".join(["addr,tcpinfo_rtt,bytes_sent", *rows]), RENAMED)
    assert set(zip(*read.visits.values(), strict=True)) == {(35, 1200), (8, 1)}
    assert read.note == (
        "log.csv: rtt from tcpinfo_rtt (us), size from bytes_sent (bytes); not used: addr."
        " Rows used: 6. Left out: 6 (2 with the wrong number of fields, 2 with tcpinfo_rtt blank,"
        " 1 with bytes_sent not a number, 1 with bytes_sent outside 0 to 1GiB)."
        " Empty responses (1) are sent as 1 byte."
    )


def test_a_weight_counts_a_row_that_many_times(tmp_path):
    weighted = population(tmp_path, "rtt_ms,weight\n1,3\n2,1\n3,0\n", samples=2000).visits
    assert weighted == population(tmp_path, "rtt_ms\n1\n2\n1\n1\n", samples=2000).visits
    assert Counter(weighted["rtt_ms"]) == pytest.approx({1: 1500, 2: 500}, abs=70)


def test_a_log_may_name_networks_and_any_key_of_the_link(tmp_path):
    text = "network,loss (%),bandwidth_kbps,congestion\nLTE,0.5,900,BBR\n"
    visits = population(tmp_path, text, samples=1).visits
    assert visits == {
        **{"rtt_ms": [70], "bandwidth_mbit": [0.9], "uplink_mbit": [12], "loss_pct": [0.5]},
        **{"congestion": ["bbr"], "network": ["lte"]},
    }


@pytest.mark.parametrize(
    ("content", "spec", "expected"),
    [
        ("", "log.csv", "is empty"),
        ("rtt_ms\n", "log.csv", "no rows"),
        (CLEAN.encode("utf-16"), "log.csv", "save it as CSV in UTF-8"),
        ("a,b\n1,2\n", "log.csv", "no column is a key with its unit"),
        ("rtt\n35\n", "log.csv", "`columns: {rtt_ms: rtt}`"),
        ("rtt_ms,loss\n1,0\n1,0\n1,0.02\n", "log.csv", "0.02 needs a unit"),
        ('rtt_ms\n"1,234"\n', "log.csv", "could mark decimals or thousands"),
        ("rtt_ms,rtt_us\n1,1000\n", "log.csv", "two columns give rtt"),
        ("rtt_ms,network\n1,192.0.2.0/24\n", "log.csv", "network unknown"),
        ("rtt_ms\n35000000\n70000000\n100\n", "log.csv", "2 with rtt_ms outside 0ms to 60s"),
        ('rtt_ms,ua\n1,a\n2,"b\n' + "3,c\n" * 50_000, "log.csv", "log.csv:3: cannot be read"),
        ('rtt_ms,ua\n1,a\n2,"b\n' + "3,c\n" * 50, "log.csv", "log.csv:3: cannot be read"),
        ("tcpinfo_rt,bytes_sent\n1,2\n", RENAMED, "did you mean tcpinfo_rt?"),
        (CLEAN, "{file: log.csv, columns: {rtt_parsecs: a}}", "not a key with a unit"),
        (CLEAN, "{file: log.csv, size: [1, 2]}", "size: is also a column of log.csv"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_log_that_cannot_be_trusted_is_refused(tmp_path, content, spec, expected):
    assert expected in refusal(population, tmp_path, content, spec)


def test_a_column_can_be_ignored(tmp_path):
    spec = "{file: log.csv, columns: {network: none}}"
    assert list(population(tmp_path, "rtt_ms,network\n1,192.0.2.0/24\n", spec).visits) == ["rtt_ms"]


def test_what_is_past_a_limit_or_no_file_is_refused_at_once(tmp_path, monkeypatch):
    file = tmp_path / "log.csv"
    assert "characters long" in refusal(population, tmp_path, "rtt_ms\n" + "1" * 2_000_000)
    os.truncate(file, log.MOST_BYTES + 1)
    assert "past the limit" in refusal(population, tmp_path, None)
    monkeypatch.setattr(log, "MOST_ROWS", 100)
    assert "past the limit" in refusal(population, tmp_path, "rtt_ms\n" + "1\n" * 200)
    file.unlink()
    os.mkfifo(file)
    assert "not a regular file" in refusal(population, tmp_path, None)


def test_a_large_log_loads_in_seconds(tmp_path):
    draw = Random(1).randrange
    rows = (f"192.0.2.1,{draw(10**6)},{draw(10**6)}\n" for _ in range(250_000))
    content = "addr,tcpinfo_rtt,bytes_sent\n" + "".join(rows)
    start = time.process_time()
    assert "Rows used: 250,000" in population(tmp_path, content, RENAMED).note
    assert time.process_time() - start < 30


PIECES = st.sampled_from([*'\n\r\t,;"|.-#\0 e', "1", "999", "ms", "weight", "rtt", "network", "²"])


@settings(max_examples=200, deadline=None)
@given(st.integers(0, len(CLEAN)), st.lists(PIECES, max_size=8).map("".join))
def test_any_log_gives_valid_visits_or_is_refused(tmp_path_factory, at, noise):
    with suppress(UsageError):
        read = population(
            tmp_path_factory.getbasetemp(), CLEAN[:at] + noise + CLEAN[at:], samples=9
        )
        assert all(0 <= rtt <= 60_000 for rtt in read.visits["rtt_ms"])
        assert read.note.isprintable()
