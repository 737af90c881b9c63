"""What this machine can measure, and how exactly."""

from collections.abc import Iterator

from lastbyte.errors import LastbyteError
from lastbyte.testbed.doctor import calibration, checks
from lastbyte.testbed.doctor.finding import Finding, Verdict
from lastbyte.testbed.host import sandbox


def examine(link: str) -> Iterator[Finding]:
    yield checks.load()
    stage = "Privileges"
    try:
        yield from sandbox.stream(checks.inside_sandbox)
        stage = "Measuring"
        yield from calibration.measure(link)
    except LastbyteError as error:
        yield Finding(stage, Verdict.FAULT, str(error))
