"""`report.html` in a real browser."""

import json

import pytest
import simulated

from lastbyte.analysis import publish
from lastbyte.analysis.report import tables

NAMES = ["<script>window.ran=1</script>", "=cmd|'/c x'!A1", r"$\frac{$ [/red] ../../up", '_"q" {0}']
ONE_CELL = "samples: 1\ngrid: {group: x25519, chain: p256, rtt: 1ms}"
MANY_CELLS = """
samples: 6
timeout: 1s
configs:
  old: {group: x25519, chain: rsa2048}
  new: {group: X25519MLKEM768, chain: {key: rsa2048, size: 16KB}}
grid:
  rtt: {from: 5ms, to: 125ms, step: 5ms}
  loss: [0%, 10%]
  size: {from: 0, to: 90KB, step: 10KB}
"""


def published(folder, text):
    path = simulated.simulate(folder / "run", simulated.load(folder, text))
    publish(path)
    return path


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    return published(tmp_path_factory.mktemp("large"), MANY_CELLS)


def visit(page, path):
    """Opens the report, and checks that it is whole, offline, and fits a desktop and a phone."""
    trouble = []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("request", lambda request: trouble.append(request.url))
    page.goto((path / "report.html").as_uri())
    widths = page.eval_on_selector_all("img", "all => all.map(image => image.naturalWidth)")
    assert widths and all(widths)
    for width in (360, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert [one for one in trouble if not str(one).startswith("data:")] == [page.url]


def test_one_cell(page, tmp_path):
    visit(page, published(tmp_path, ONE_CELL))
    assert "too few samples for an interval" in page.inner_text("#findings")


def test_1000_cells_stay_readable_and_can_be_sorted_and_filtered(page, large):
    visit(page, large)
    assert page.locator("#findings li").count() < 20
    assert "new (stand-in)" in page.inner_text("#findings")
    table = page.locator("#times .percentiles .table").first

    def column(place):
        script = f"rows => rows.map(row => row.cells[{place}].firstChild.textContent)"
        return table.locator("tbody tr:not([hidden])").evaluate_all(script)

    assert len(column(0)) == 1000
    table.locator("input").fill("NEW, 10%, 90 KB")
    assert table.locator("output").inner_text() == "25 of 1000 rows"
    place = table.locator("th").all_inner_texts().index("p50, ms")
    table.locator("th").nth(place).click()
    rising = [
        float(text.replace(",", "").replace("over the timeout", "inf")) for text in column(place)
    ]
    assert rising == sorted(rising)
    table.locator("th").nth(place).click()
    assert column(place)[0] == "over the timeout"


def test_a_table_says_how_many_rows_it_leaves_out(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "_MOST_ROWS", 2)
    text = "samples: 1\ngrid: {group: x25519, chain: p256, rtt: [1ms, 2ms, 3ms, 4ms, 5ms]}"
    assert "3 more rows are left out" in (published(tmp_path, text) / "report.html").read_text()


def test_hostile_names_stay_text(page, tmp_path, capsys):
    scenario = {
        "title": NAMES[0],
        "samples": 10,
        "configs": {name: {"group": "x25519", "chain": "p256"} for name in NAMES},
        "grid": {"rtt": "1ms"},
        "figures": {
            name: {"kind": "bars", "title": name, "x": "rtt", "series": "config"}
            for name in (NAMES[0], NAMES[2])
        },
    }
    path = published(tmp_path, json.dumps(scenario))
    visit(page, path)
    assert page.evaluate("window.ran") is None
    assert page.inner_text("h1") == NAMES[0]
    table, terminal = page.inner_text("#handshakes"), capsys.readouterr().out
    assert all(name in table and name in terminal for name in NAMES)
    assert len(list(tmp_path.rglob("*.png"))) == len(list((path / "figures").glob("*.png"))) == 3
    assert ",'=cmd|" in (path / "summary.csv").read_text()
