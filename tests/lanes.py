"""Experiments on lanes. Each is a generator that runs inside a sandbox, here or in the guest."""

import os
import socket
import sys
from pathlib import Path
from unittest import mock

from lastbyte.scenario import load
from lastbyte.testbed.ends.profiles import issue_profiles
from lastbyte.testbed.host import sandbox
from lastbyte.testbed.links import BACK_ENDS
from lastbyte.testbed.links.base import CLIENTS, SERVERS, address
from lastbyte.testbed.sweep import pace, trial
from lastbyte.testbed.sweep.crew import Crew
from lastbyte.testbed.sweep.job import Job

PORT = 9000


def in_sandbox(experiment, *arguments):
    """The sandbox imports the experiment's module, so it needs this process's path."""
    with mock.patch.dict(os.environ, PYTHONPATH=":".join(sys.path)):
        [result] = sandbox.stream(experiment, *arguments)
    return result


def start_crew(back_end, name="crew"):
    scenario = load(str(trial.SCENARIO))
    [profile] = issue_profiles(scenario.cells, Path())
    return Crew(name, pace.crew_cores()[0], BACK_ENDS[back_end], [profile], scenario), profile


def transfer(crew, profile, link, count, size=200 * 1024, gap_s=0.002):
    return crew.complete([Job(profile, link, size, 20_000, gap_s) for _ in range(count)])


def client_socket(crew, lane, kind=socket.SOCK_STREAM):
    with crew.client.entered():
        made = socket.socket(type=kind)
    made.settimeout(10)
    made.bind((address(CLIENTS, lane.number), 0))
    made.connect((address(SERVERS, lane.number), PORT))
    return made


def listener(crew, dual_stack=False):
    family = socket.AF_INET6 if dual_stack else socket.AF_INET
    with crew.server.entered():
        return socket.create_server(("", PORT), family=family, dualstack_ipv6=dual_stack)
