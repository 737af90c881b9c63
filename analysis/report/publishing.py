"""Everything that a run folder's samples are turned into: summary, figures, page and table."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lastbyte.analysis.columns import TIMES
from lastbyte.analysis.figures import charts, defaults, drawing, style
from lastbyte.analysis.findings import claims, details
from lastbyte.analysis.findings.claims import Judgement
from lastbyte.analysis.report import (
    changes,
    lag,
    leftovers,
    provenance,
    summary,
    tables,
    terminal,
    workers,
)
from lastbyte.analysis.run import Run
from lastbyte.analysis.text import page, wording
from lastbyte.analysis.text.labels import STAND_IN, Labels

REPORT = "report.html"


def publish(path: Path, view: Mapping[str, Any] | None = None) -> None:
    run = Run(path, view)
    labels = Labels(run)
    judgements = claims.judge(run)
    figures = run.view["figures"] or defaults.choose(run, labels)
    gathered = {name: charts.gather(run, labels, figures[name], judgements) for name in figures}
    drawn = {name: chart for name, chart in gathered.items() if chart}

    leftovers.remove(path / REPORT, path / "figures", style.file_stems(drawn))
    with workers.pool(len(drawn)) as pool:
        images = {
            name: pool.submit(drawing.render, drawn[name], path / "figures", stem)
            for name, stem in zip(drawn, style.file_stems(drawn), strict=True)
        }
        summary.write(run)
        changes.write(run)
        content = _content(run, labels, judgements)
        pictures = [
            page.Picture(name, f"{chart.title}. {chart.subtitle}", images[name].result())
            for name, chart in drawn.items()
        ]
    undrawn = [name for name in figures if name not in drawn]
    page.write(path / REPORT, "report.html", pictures=pictures, undrawn=undrawn, **content)
    terminal.show(run, labels, judgements)
    print(f"\nReport: {path / REPORT}")


def _content(run: Run, labels: Labels, judgements: Sequence[Judgement]) -> dict[str, Any]:
    cells = run.results({}, {})
    pools = run.results({}, run.view["mix"]) if run.view["mix"] else []
    baselines = dict.fromkeys(labels.contender(cell) for cell in cells if cell.baseline is cell)
    return {
        "title": run.scenario.get("title") or run.scenario["name"],
        "run": run,
        "unfinished": provenance.unfinished(run),
        "size": f"{wording.counted(len(run.samples), 'connection')}"
        f" in {wording.counted(len(cells), 'cell')}",
        "shared": labels.shared(cells) if cells else "",
        "networks": labels.networks(cells),
        "baselines": wording.listed(list(baselines)),
        "stand_in": STAND_IN if any(cell.columns["stand_in"] for cell in cells) else "",
        "findings": details.find(run, labels, judgements),
        "published": tables.published(labels, judgements),
        "mix": labels.mix(run.view["mix"]),
        "pools": tables.times(labels, pools, "ttlb"),
        "times": {
            wording.sentence_case(wording.METRIC_NAMES[metric]): tables.times(labels, cells, metric)
            for metric in reversed(TIMES)
        },
        "handshakes": tables.handshakes(run, labels),
        "failures": tables.failures(run, labels),
        "lag_sentences": list(lag.sentences(run, labels)),
        "lag": lag.table(run, labels),
        "provenance": provenance.environment(run.record) | provenance.course(run.record),
        "settings": provenance.settings(run.record) | labels.constants(run.cells),
    }
