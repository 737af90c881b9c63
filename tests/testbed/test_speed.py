"""`lastbyte speed`: its checks, its rates and its report."""

import csv
import json
import re
import subprocess
from pathlib import Path
from statistics import median

import pytest
from sweeps import lastbyte, write_scenario

from lastbyte import programs
from lastbyte.analysis.speed import report
from lastbyte.errors import LastbyteError
from lastbyte.scenario import load
from lastbyte.testbed.speed import capacity, primitives

ROOT = Path(__file__).parents[2]
LIBRARIES = ROOT / "build/libraries"
PUBLISHED = ROOT / "results/speed"
VECTOR_LINES = [
    number
    for number, line in enumerate(primitives.VECTORS.read_text().splitlines(), 1)
    if line and not line.startswith("#")
]
PROVED_ROUTINES = {
    "X25519": "curve25519_x25519",
    "X25519_public_from_private": "curve25519_x25519base",
    "ED25519_sign": "edwards25519_scalarmulbase",
    "ED25519_verify": "edwards25519_scalarmuldouble",
}


def read_csv(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_every_path_passes_its_checks_under_the_sanitizers(sanitized):
    measured = primitives.measure(rounds=0)
    assert measured["checks"] == {"vectors": len(VECTOR_LINES), "seeded_inputs": 100}
    for only in ("X25519", "Ed25519", "P-256", "ML-KEM-512", "ML-DSA-44"):
        assert primitives.measure(rounds=1, batch=0, only=only)["primitives"]


@pytest.mark.parametrize("number", VECTOR_LINES)
def test_a_corrupted_vector_fails_the_run(tmp_path, number):
    lines = primitives.VECTORS.read_text().splitlines()
    lines[number - 1] = lines[number - 1][:-1] + f"{int(lines[number - 1][-1], 16) ^ 1:x}"
    (tmp_path / "vectors").write_text("\n".join(lines) + "\n")
    with pytest.raises(LastbyteError, match=f"fails the vector on line {number}$"):
        primitives.measure(vectors=tmp_path / "vectors")


@pytest.mark.parametrize(
    ("text", "message"), [("", "must have vectors"), ("X25519 09 zz\n", "line 1 .* not a vector")]
)
def test_missing_vectors_fail_the_run(tmp_path, text, message):
    (tmp_path / "vectors").write_text(text)
    with pytest.raises(LastbyteError, match=message):
        primitives.measure(vectors=tmp_path / "vectors")


def test_a_path_that_the_cpu_lacks_is_left_out_and_named(monkeypatch):
    monkeypatch.setenv("OPENSSL_ia32cap", "~0:~0x80120")
    monkeypatch.setenv("OPENSSL_armcap", "~0x47001")
    measured = primitives.measure(rounds=1, batch=1, only="X25519")
    assert {row["path"] for row in measured["primitives"]} == {"portable", "baseline"}
    absent = [(row["family"], row["path"]) for row in measured["paths"] if not row["available"]]
    assert absent == [("X25519 and Ed25519", "native"), ("ML-KEM and ML-DSA", "native")]


def test_rates_are_those_of_a_bare_loop(tmp_path):
    prefix, loop = LIBRARIES / "prefix", tmp_path / "bare-loop"
    library = [f"-I{prefix}/include", prefix / "lib/libcrypto.a"]
    subprocess.check_call(["cc", "-O2", ROOT / "tests/bare_loop.c", *library, "-o", loop])
    ratios = {}
    for _ in range(3):
        lines = subprocess.check_output(loop, text=True).splitlines()
        ours = {  # The last path of each operation is the one that the library chooses.
            f"{row['algorithm']} {row['operation']}": median(row["ops_per_s"])
            for only in ("X25519", "Ed25519", "ML-KEM-768")
            for row in primitives.measure(rounds=3, only=only)["primitives"]
        }
        for name, rate in (line.rsplit(maxsplit=1) for line in lines):
            ratios.setdefault(name, []).append(ours[name] / float(rate))
    medians = {name: median(values) for name, values in ratios.items()}
    print(medians)
    assert list(medians.values()) == pytest.approx([1] * 6, abs=0.3)


def unproved_functions(binary):
    """Those of AWS-LC's 25519 functions from which no chain of calls leads to s2n-bignum."""
    listing = subprocess.check_output(["objdump", "-d", "--no-show-raw-insn", binary], text=True)
    _, *parts = re.split(r"^[0-9a-f]+ <(\S+)>:$", listing, flags=re.MULTILINE)
    bodies = dict(zip(parts[::2], parts[1::2], strict=True))

    def reached(name, seen):
        seen.add(name)
        for callee in set(re.findall(r"<(\w*25519\w*)>", bodies[name])) & bodies.keys() - seen:
            reached(callee, seen)
        return {re.sub("_byte|_alt", "", each) for each in seen}

    return [
        name for name, routine in PROVED_ROUTINES.items() if routine not in reached(name, set())
    ]


@pytest.mark.parametrize("program", ["lastbyte-client", "lastbyte-server"])
def test_the_proved_routines_are_the_ones_linked(program):
    assert unproved_functions(programs.find(program)) == []


def test_that_check_fails_on_a_build_without_the_assembly(tmp_path):
    source, built = LIBRARIES / "sources/aws-lc", tmp_path / "without-assembly.so"
    files = sorted(source.glob("crypto/fipsmodule/curve25519/curve25519*.c"))
    options = ["-DOPENSSL_NO_ASM", f"-I{LIBRARIES}/prefix/include", "-Wl,-Bsymbolic"]
    subprocess.check_call(["cc", "-shared", "-fPIC", *options, *files, "-o", built])
    assert unproved_functions(built) == list(PROVED_ROUTINES)


def test_capacity_has_each_distinct_handshake_once(tmp_path):
    text = """
        configs:
          full: {group: x25519, chain: rsa2048}
          early: {group: x25519, chain: rsa2048, resumption: 0rtt}
          second-share: {group: x25519, chain: p256, hello: browser, first_share: X25519MLKEM768}
        grid:
          - {rtt: [1ms, 2ms], size: [1, 2]}
          - {config: full, rtt: 1ms, record_size: 512}
    """
    measured = capacity.measure(load(str(write_scenario(tmp_path, text))))
    rows = {row["name"]: row for row in measured}
    assert set(rows) == {"early", "full", "full, record_size_bytes 512", "second-share"}
    assert (rows["full"]["signature"], rows["early"]["signature"]) == (
        "rsa_pss_rsae_sha256",
        "none",
    )
    assert median(rows["full"]["server_cpu_ms"]) > 1.5 * median(rows["early"]["server_cpu_ms"])


def test_the_command_writes_its_folder(tmp_path):
    text = """
        configs:
          "=<b>$x$": {group: X25519MLKEM768, chain: {key: p256, size: 4KB}}
          theirs: {group: x25519, chain: p256, server: [touch, started]}
        grid: {rtt: 1ms}
    """
    out = tmp_path / "out"
    said = lastbyte("speed", write_scenario(tmp_path, text), "--out", out, "--rounds", 6).stdout
    assert "=<b>$x$ (stand-in)" in said
    assert "user's server or client needs a socket: theirs" in said
    assert not (tmp_path / "started").exists()

    rows = read_csv(out / "speed.csv")
    assert len({row["algorithm"] for row in rows}) == 13
    for row in rows:
        assert 0 < float(row["low_ops_per_s"]) <= float(row["ops_per_s"])
        assert float(row["ops_per_s"]) <= float(row["high_ops_per_s"])
    assert [row["handshake"] for row in read_csv(out / "capacity.csv")] == 2 * [
        "'=<b>$x$ (stand-in)"
    ]
    assert "<b>$x$" not in (out / "report.html").read_text()
    assert len(list((out / "figures").iterdir())) == 6
    assert not any(b"PRIVATE KEY" in file.read_bytes() for file in out.glob("*.*"))
    assert "already holds" in lastbyte("speed", "--out", out, status=2).stderr


def test_gains_compare_each_round_with_itself(tmp_path):
    record = json.loads((PUBLISHED / "speed.json").read_text())
    drift = [1, 9, 2, 8, 3, 7, 4]
    for row in record["primitives"]:
        row["ops_per_s"] = [speed * (150 if row["path"] == "native" else 100) for speed in drift]
    report.publish(tmp_path, record)
    rows = read_csv(tmp_path / "speed.csv")
    portable, _, native = (list(row.values())[3:] for row in rows[:3])
    assert portable == ["400.0", "100.0", "900.0", "", "", ""]
    assert native == ["600.0", "150.0", "1350.0", "50.0", "50.0", "50.0"]


def test_the_published_page_shows_its_figures_and_tables(page):
    page.goto((PUBLISHED / "report.html").resolve().as_uri())
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 3
    assert page.locator("#curve25519 tbody tr").count() == 3
