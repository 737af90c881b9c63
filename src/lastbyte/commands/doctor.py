"""`lastbyte doctor`"""

import typer

from lastbyte.commands.options import LinkChoice, LinkOption


def doctor(link: LinkOption = LinkChoice.AUTO) -> None:
    """Check what this machine can measure, and how exactly, on each back end."""
    from lastbyte.testbed.doctor import examine
    from lastbyte.testbed.doctor.finding import Verdict

    verdicts = set()
    for subject, verdict, detail in examine(link.value):
        print(f"{verdict or '':<6}{subject:<12}{detail}", flush=True)
        verdicts.add(verdict)
    if Verdict.FAULT in verdicts:
        raise typer.Exit(1)
