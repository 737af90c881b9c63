"""Everything that a run folder's samples are turned into: CSV files, figures, page and terminal."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from lastbyte.analysis.columns import TIMES
from lastbyte.analysis.figures import charts, defaults, drawing, style
from lastbyte.analysis.figures import verdict as verdict_figure
from lastbyte.analysis.report import (
    changes,
    findings,
    lag,
    leftovers,
    provenance,
    published,
    standings,
    summary,
    tables,
    terminal,
    verdict,
    workers,
)
from lastbyte.analysis.report.reading import Reading
from lastbyte.analysis.run import Run
from lastbyte.analysis.text import page, wording

REPORT = "report.html"
FIGURES = "figures"
VERDICT = "verdict"


class _Figure(NamedTuple):
    name: str
    description: str
    render: Callable[[Path, str], bytes]


def publish(path: Path, view: Mapping[str, Any] | None = None) -> None:
    reading = Reading(Run(path, view))
    leading = _leading_figures(reading)
    others, undrawn = _other_figures(reading)
    figures = [*leading, *others]
    stems = style.file_stems(figure.name for figure in figures)
    leftovers.remove(path / REPORT, path / FIGURES, stems)
    with workers.pool(len(figures)) as pool:
        images = [
            pool.submit(figure.render, path / FIGURES, stem)
            for figure, stem in zip(figures, stems, strict=True)
        ]
        summary.write(reading.run)
        changes.write(reading.run)
        content = _content(reading)
        pictures = [
            page.Picture(figure.name, figure.description, image.result())
            for figure, image in zip(figures, images, strict=True)
        ]
    content |= {"leading": pictures[: len(leading)], "pictures": pictures[len(leading) :]}
    page.write(path / REPORT, "report.html", undrawn=undrawn, **content)
    terminal.show(reading)
    print(f"\nReport: {path / REPORT}")


def _leading_figures(reading: Reading) -> list[_Figure]:
    chart = standings.figure(reading)
    if not chart:
        return []
    return [
        _Figure(VERDICT, f"{chart.title}. {chart.subtitle}", partial(verdict_figure.render, chart))
    ]


def _other_figures(reading: Reading) -> tuple[list[_Figure], list[str]]:
    """Returns the figures that have data to draw, and the names of those that have none."""
    run, labels = reading.run, reading.labels
    declared = run.view["figures"] or defaults.choose(run, labels)
    found = {
        name: charts.gather(run, labels, declared[name], reading.judgements) for name in declared
    }
    figures = [
        _Figure(name, f"{chart.title}. {chart.subtitle}", partial(drawing.render, chart))
        for name, chart in found.items()
        if chart
    ]
    return figures, [name for name, chart in found.items() if not chart]


def _content(reading: Reading) -> dict[str, Any]:
    run, labels, cells = reading.run, reading.labels, reading.cells
    pools = run.pools()
    return {
        "title": run.scenario.get("title") or run.scenario["name"],
        "run": run,
        "unfinished": provenance.unfinished(run),
        "size": f"{wording.counted(len(run.samples), reading.sample_name)}"
        f" in {wording.counted(len(cells), 'cell')}",
        "shared": labels.shared(cells) if cells else "",
        "networks": labels.networks(cells),
        "verdict": verdict.paragraph(reading),
        "ranking": standings.table(reading),
        "ranking_notes": " ".join(standings.notes(reading)),
        "findings": findings.find(reading),
        "published": published.table(labels, reading.judgements),
        "mix": labels.mix(run.view["mix"]),
        "changes": tables.changes(reading, cells),
        "pooled_changes": tables.changes(reading, pools),
        "pools": tables.times(reading, pools, "ttlb"),
        "times": {
            wording.sentence_case(wording.METRIC_NAMES[name]): tables.times(reading, cells, name)
            for name in reversed(TIMES)
        },
        "handshakes": tables.handshakes(run, labels),
        "failures": tables.failures(run, labels),
        "lag_sentences": list(lag.sentences(run, labels)),
        "lag": lag.table(run, labels),
        "provenance": provenance.environment(run.record) | provenance.course(run.record),
        "settings": provenance.settings(run) | labels.constants(run.cells),
    }
