"""Runs a benchmark program to its end."""

import json

from lastbyte import programs
from lastbyte.testbed.host.child import Message, Options, as_words, ending


def run_program(name: str, options: Options) -> list[Message]:
    result = programs.run(name, *as_words(options))
    if result.returncode != 0:
        raise ending(name, result.returncode, result.stderr)
    return [json.loads(line) for line in result.stdout.splitlines()]
