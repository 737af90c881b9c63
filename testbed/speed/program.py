"""Runs a benchmark program to its end."""

import json
import subprocess

from lastbyte import programs
from lastbyte.testbed.host.child import Message, Options, as_words, ending


def run_program(name: str, options: Options) -> list[Message]:
    command = [str(programs.find(name)), *as_words(options)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise ending(name, result.returncode, result.stderr)
    return [json.loads(line) for line in result.stdout.splitlines()]
