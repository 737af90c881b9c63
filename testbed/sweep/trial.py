"""Chooses the back end. `--link auto` takes netem only after trying it under load."""

import math
import random
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import cycle
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from lastbyte.errors import LastbyteError
from lastbyte.scenario import Scenario, load
from lastbyte.testbed import links
from lastbyte.testbed.ends.profiles import issue_profiles
from lastbyte.testbed.host.child import Message
from lastbyte.testbed.sweep import pace
from lastbyte.testbed.sweep.crew import Crew
from lastbyte.testbed.sweep.job import Job
from lastbyte.testbed.sweep.plan import Plan

SCENARIO = Path(__file__).with_name("trial.yaml")
PHASE_S = 0.6
FEWEST_SAMPLES = 30
LEAST_GAP_S = 0.003
# Order and drops must hold at a high load. Lag need only fit at a load that a sweep can slow to.
TRANSFER_LOAD, HANDSHAKE_LOAD = 0.4, 0.06


class Check(NamedTuple):
    subject: str
    passed: bool
    detail: str


@dataclass(frozen=True)
class Trial:
    samples: int
    failed: int
    rtt_ms: float
    connect_ms: float
    """The median time of a TCP handshake, which should be one round trip."""
    out_of_order: int
    retransmissions: int
    disturbed: bool
    handshake_lag_ms: float
    budget_ms: float

    def checks(self) -> list[Check]:
        delay_is_true = abs(self.connect_ms - self.rtt_ms) <= self.budget_ms
        lag = f"{self.handshake_lag_ms:.2f} ms of {self.budget_ms:.2f} ms allowed"
        drops = f"{self.failed} failed, {self.retransmissions} segments resent"
        if self.disturbed:
            drops += ", kernel counted faults"
        return [
            Check("Delay", delay_is_true, f"{self.connect_ms:.2f} ms for {self.rtt_ms:g} ms"),
            Check("Order", not self.out_of_order, f"{self.out_of_order} segments out of order"),
            Check("Drops", not (self.failed or self.retransmissions or self.disturbed), drops),
            Check("Lag", self.handshake_lag_ms <= self.budget_ms, lag),
        ]


class Choice(NamedTuple):
    back_end: type[links.Links]
    fall_back: str | None = None
    """One line that says why `auto` did not take netem."""
    trial: dict[str, Any] | None = None
    """For run.json."""


def choose_back_end(plan: Plan) -> Choice:
    """Call this inside the sandbox."""
    scenario = plan.scenario
    cells = [visit for cell in scenario.cells for visit in scenario.extreme_visits(cell)]
    if plan.link != "auto":
        return Choice(links.choose(plan.link, cells))
    record = None
    if not (reason := links.NetemLinks.obstacle(cells)):
        record = _try_netem(plan.scenario)
        if record["passed"]:
            return Choice(links.NetemLinks, None, record)
        reason = f"netem failed its trial ({record['fault']})"
    if obstacle := links.TunLinks.obstacle(cells):
        raise LastbyteError(f"{reason}; {obstacle}")
    return Choice(links.TunLinks, f"Using the tun back end, because {reason}", record)


def _try_netem(scenario: Scenario) -> dict[str, Any]:
    figures = {}
    try:
        trial = run_trial(links.NetemLinks, scenario)
        figures = asdict(trial)
        faults = [f"{c.subject.lower()}: {c.detail}" for c in trial.checks() if not c.passed]
    except LastbyteError as error:
        faults = [" ".join(str(error).split())]
    return {"link": "netem", "passed": not faults, "fault": "; ".join(faults) or None, **figures}


def run_trial(back_end: type[links.Links], scenario: Scenario | None = None) -> Trial:
    """`scenario` gives the lag budget, if that is not the default."""
    own = load(str(SCENARIO))
    [profile] = issue_profiles(own.cells, SCENARIO.parent)
    crew = Crew(f"trial-{back_end.name}", pace.crew_cores()[0], back_end, [profile], own)
    try:
        crew.warm_up([profile])
        jobs = [Job.of(profile, own, cell, 0, 0.01) for cell in own.cells]
        transfers = _repeat(crew, jobs, TRANSFER_LOAD)
        handshakes = _repeat(crew, [replace(job, size_bytes=0) for job in jobs], HANDSHAKE_LOAD)
        return _summarise(crew, transfers, handshakes, own.cells[0].rtt_ms, scenario or own)
    finally:
        crew.close()


def _repeat(crew: Crew, jobs: Sequence[Job], share: float) -> list[Message]:
    """Run the jobs in turn, at a pace at which client and server use this share of one core."""
    cpu_ms = min(row["client_cpu_ms"] + row.get("server_cpu_ms", 0) for row in crew.complete(jobs))
    gap_s = max(LEAST_GAP_S, cpu_ms / share / 1000)
    count = max(FEWEST_SAMPLES, math.ceil(PHASE_S / gap_s))
    # At an even pace, one step of every connection could collide with a step of another.
    draws = random.Random(0)
    gaps = [gap_s * draws.uniform(0.5, 1.5) for _ in range(count)]
    return crew.complete([replace(job, gap_s=gap) for job, gap in zip(cycle(jobs), gaps)])


def _summarise(
    crew: Crew, transfers: list[Message], handshakes: list[Message], rtt_ms: float, asked: Scenario
) -> Trial:
    rows = transfers + handshakes
    if not (timed := [row for row in handshakes if row["status"] == "ok"]):
        raise LastbyteError(f"no connection got through: {handshakes[0]['status']}")
    # TCP also resends after a long stall, which the lag check of each sample already catches.
    unstalled = [row for row in rows if row["lag_ms"] < rtt_ms]
    return Trial(
        samples=len(rows),
        failed=sum(row["status"] != "ok" for row in rows),
        rtt_ms=rtt_ms,
        connect_ms=median(row["tcp_ms"] for row in timed),
        out_of_order=sum(end.tcp_counters()["TCPOFOQueue"] for end in (crew.client, crew.server)),
        retransmissions=sum(
            row.get(f"retransmissions_{way}", 0) for row in unstalled for way in ("up", "down")
        ),
        disturbed=any("disturbed" in row for row in rows),
        handshake_lag_ms=median(row["handshake_lag_ms"] for row in timed),
        budget_ms=asked.lag_budget.allowed_ms(2 * rtt_ms),
    )
