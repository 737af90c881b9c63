"""What this machine can measure, and how exactly."""

from collections.abc import Iterator, Sequence

from lastbyte.errors import LastbyteError
from lastbyte.testbed import links
from lastbyte.testbed.doctor import calibration, checks, conformance
from lastbyte.testbed.doctor.finding import Finding, Verdict, side_by_side
from lastbyte.testbed.host import sandbox
from lastbyte.testbed.sweep.trial import run_trial

CONFORMANCE_FORM = conformance.Form(random_samples=400)
AGREEMENTS = {
    conformance.Agreement.YES: ("Agrees", Verdict.OK),
    conformance.Agreement.NO: ("Differs", Verdict.FAULT),
    conformance.Agreement.NOT_JUDGED: ("Not judged", Verdict.FAULT),
}


def examine(link: str) -> Iterator[Finding]:
    """With `auto`, every back end that works here is measured."""
    yield checks.load()
    stage = "Privileges"
    try:
        yield from sandbox.stream(checks.inside_sandbox)
        stage = "Measuring"
        names = list(sandbox.stream(_available, link))
        yield from side_by_side({name: _measure(name) for name in names})
        if len(names) == len(links.BACK_ENDS):
            yield from _conformance()
    except LastbyteError as error:
        yield Finding(stage, Verdict.FAULT, str(error))


def _available(link: str) -> Iterator[str]:
    links.choose(link)  # raises with the reason if no back end works
    for name, back_end in links.BACK_ENDS.items():
        if link in ("auto", name) and not back_end.obstacle():
            yield name


def _measure(name: str) -> Sequence[Finding]:
    """A back end that breaks down must not hide the other's results."""
    findings: list[Finding] = []
    try:
        findings += sandbox.stream(_trial, name)
        findings += calibration.measure(name)
    except LastbyteError as error:
        findings.append(Finding("Measuring", Verdict.FAULT, str(error)))
    return findings


def _trial(name: str) -> Iterator[Finding]:
    for subject, passed, detail in run_trial(links.BACK_ENDS[name]).checks():
        # Lag only slows a run down, since each sample is checked for it.
        failure = Verdict.NOTE if subject == "Lag" else Verdict.FAULT
        yield Finding(subject, Verdict.OK if passed else failure, detail)


def _conformance() -> Iterator[Finding]:
    percentiles = " / ".join(f"p{each}" for each in CONFORMANCE_FORM.percentiles)
    yield Finding("Conformance", None, f"tun's time to last byte over netem's, % at {percentiles}")
    cells = conformance.cells()
    netem, tun = (conformance.measure(cells, name, CONFORMANCE_FORM) for name in ("netem", "tun"))
    for cell in cells:
        result = conformance.compare(cell, netem, tun, CONFORMANCE_FORM)
        detail = f"{result.differences:<23}{conformance.describe(cell)}"
        yield Finding(*AGREEMENTS[result.agreement], detail)
