"""Figures of every kind: the right numbers, and no text that overlaps or is cut off."""

from itertools import combinations

import pytest
import simulated
from matplotlib import font_manager
from matplotlib.text import Text

from lastbyte import scenario
from lastbyte.analysis.figures import charts, defaults, drawing, style, verdict
from lastbyte.analysis.findings import claims
from lastbyte.analysis.report import standings
from lastbyte.analysis.report.reading import Reading
from lastbyte.analysis.run import Run

LONG = "a-config-whose-name-goes-on-for-quite-a-while"
SCENARIOS = {
    "one cell": "samples: 1\ngrid: {group: x25519, chain: p256, rtt: 1ms}",
    "failures": f"""
        samples: 40
        timeout: 400ms
        configs:
          {LONG}-1: {{group: x25519, chain: rsa2048}}
          {LONG}-2: {{group: X25519MLKEM768, chain: mldsa87}}
        grid: {{rtt: [20ms, 150ms], loss: 4%, size: [0, 1KB, 10KB, 1MB]}}
    """,
    "map": """
        samples: 8
        timeout: 1s
        baseline: {chain.size: 2KB}
        grid:
          group: x25519
          chain: p256
          chain.size: {from: 2KB, to: 58KB, step: 8KB}
          rtt: {from: 10ms, to: 310ms, step: 10ms}
    """,
    "population": simulated.PAIR
    + "population: {rtt: {p10: 9ms, p90: 300ms}, size: {p10: 1KB, p90: 1MB}}",
    "names": """
        samples: 8
        grid:
          group: [x25519, secp256r1, X25519MLKEM768]
          chain: [p256, mldsa87]
          network: [lte, 3g]
        mix: {network: [lte, 3g]}
    """,
}


def charts_of(folder, name):
    if name in SCENARIOS:
        loaded = simulated.load(folder, SCENARIOS[name])
    else:
        loaded = scenario.load(name, samples=40)
    run = Run(simulated.simulate(folder / "run", loaded))
    labels, judgements = simulated.labels_of(run), claims.judge(run)
    figures = run.view["figures"] or defaults.choose(run, labels)
    return run, {name: charts.gather(run, labels, figures[name], judgements) for name in figures}


def drawn_texts(figure, monkeypatch):
    """Matplotlib keeps ticks beyond the axes, so only what it really draws is taken."""
    boxes = {}

    def record(text, renderer):
        if text.get_visible() and text.get_text().strip():
            boxes[text] = text.get_window_extent(renderer)

    with monkeypatch.context() as patch:
        patch.setattr(Text, "draw", record)
        figure.draw_without_rendering()
    return boxes


@pytest.mark.parametrize("name", ["paper", "quick", "web", "migration", *SCENARIOS])
def test_no_text_overlaps_or_is_cut_off(tmp_path, monkeypatch, name):
    run, drawn = charts_of(tmp_path, name)
    if leading := standings.figure(Reading(run)):
        drawn["verdict"] = leading
    for title, chart in drawn.items():
        with style.styled():
            figure = (verdict if chart is leading else drawing).draw(chart)
            boxes = drawn_texts(figure, monkeypatch)
        assert len(boxes) > 5
        outside = [t for t, box in boxes.items() if figure.bbox.count_contains(box.corners()) < 4]
        upright = [text for text in boxes if text.get_rotation() % 90 == 0]
        touching = [(a, b) for a, b in combinations(upright, 2) if boxes[a].overlaps(boxes[b])]
        assert (title, outside, touching) == (title, [], [])


def test_a_point_is_its_cells_estimate_and_a_config_keeps_its_colour(tmp_path):
    run, drawn = charts_of(tmp_path, "quick")
    assert list(drawn) == ["added-by-size", "increase-by-size", "ttfb-cdf", "ttlb-cdf"]
    chart = drawn["increase-by-size"]
    (cell,) = run.results({"config": "hybrid+mldsa44", "network": "slow", "size_bytes": 8000}, {})
    (panel,) = [panel for panel in chart.panels if panel.title == "p90: slow network"]
    series = [look.label for look in chart.looks].index("hybrid+mldsa44")
    step = [label for _, label in chart.steps].index("8 KB")
    assert panel.points[series][step] == cell.estimate("ttlb", 90, "increase_pct")

    colours = {(look.label, look.colour) for chart in drawn.values() for look in chart.looks}
    assert len(colours) == len(dict(colours)) == len({colour for _, colour in colours}) == 5


def test_a_curve_stops_short_by_the_share_that_failed(tmp_path):
    def failing(cell, sample):
        return {"ttlb_ms": None} if sample < 10 else {}

    loaded = simulated.load(tmp_path, SCENARIOS["one cell"], samples=40)
    run = Run(simulated.simulate(tmp_path / "run", loaded, change=failing))
    labels = simulated.labels_of(run)
    chart = charts.gather(run, labels, defaults.choose(run, labels)["ttlb-cdf"], [])
    assert chart.panels[0].curves[0][1][-1] == pytest.approx(0.75)


def test_default_figures_share_their_scales_and_join_no_points(tmp_path):
    drawn = charts_of(tmp_path, "quick")[1]
    increase, cdf = (drawing.draw(drawn[name]).axes for name in ("added-by-size", "ttlb-cdf"))
    assert (
        len({axes.get_ylim() for axes in increase}) == len({axes.get_xlim() for axes in cdf}) == 1
    )
    series = [line for axes in increase for line in axes.lines if len(line.get_xdata()) == 3]
    assert {line.get_linestyle() for line in series} == {"None"}


def test_a_drawn_key_is_binned(tmp_path):
    run, drawn = charts_of(tmp_path, "population")
    chart = drawn["added-by-rtt"]
    assert chart.steps[0][1].startswith("under") and chart.steps[-1][1].endswith("ms or more")
    rtts = run.samples.query("cell == 1").rtt_ms
    bins = run.results({"config": "new"}, {}, ["rtt_ms"])
    assert sum(one.change().pairs for one in bins) == 100
    for one in bins:
        low, high = one.columns["rtt_ms"]
        assert one.change("handshake").ms.value == pytest.approx(
            rtts[rtts.between(low, high, "left")].mean(), abs=0.5
        )


def test_file_names_are_safe_and_distinct():
    names = ["../../a", "a", "A", "=$(x)", "..", "figure-1"]
    assert style.file_stems(names) == ["a", "a-2", "A-3", "x", "figure", "figure-1"]


def words_and_fonts(name):
    with style.styled():
        figure = style.Frame(1).finish(name)
    return " ".join(t.get_text() for t in figure.texts), figure.texts[0].get_fontfamily()


def test_a_figure_says_that_a_font_is_missing(monkeypatch):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    assert "A font is missing" in words_and_fonts("耐量子")[0]
    assert "A font is missing" not in words_and_fonts("größer ▲")[0]


def test_an_installed_font_draws_what_the_default_lacks(monkeypatch):
    monkeypatch.setattr(
        font_manager, "findSystemFonts", lambda: [font_manager.findfont("STIXGeneral")]
    )
    words, families = words_and_fonts("\N{HIRAGANA LETTER NO}")
    assert "missing" not in words
    assert families == ["DejaVu Sans", "STIXGeneral"]
