"""Small run folders, and ways to damage them or to save them again."""

import csv
import io
import json
import re

import simulated

TEXT = """
samples: 6
configs:
  old: {group: x25519, chain: rsa2048}
  '=1,"x" é': {group: X25519MLKEM768, chain: {key: p256, size: 16KB}}
grid: {rtt: 10.5ms, loss: 1%, size: 10KB}
figures:
  f: {kind: bars, x: config, where: {rtt: 10.5ms}, published: [{says: s, below: 5}]}
"""


def small_run(folder, **record):
    return simulated.run_of(folder, TEXT, **record)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


def edit_record(run, path, value):
    """`path` is dotted, as `scenario.cells.0.columns.rtt_ms`."""
    part = record = json.loads((run / "run.json").read_text())
    *steps, last = (int(step) if step.isdigit() else step for step in path.split("."))
    for step in steps:
        part = part[step]
    part[last] = value
    (run / "run.json").write_text(json.dumps(record))


def edit_samples(run, edit):
    file = run / "samples.csv"
    file.write_bytes(edit(file.read_text()).encode())


def rewritten(text, edit=lambda rows: rows, **dialect):
    output = io.StringIO()
    csv.writer(output, **dialect).writerows(edit(list(csv.reader(io.StringIO(text)))))
    return output.getvalue()


def with_field(name, value, line=3):
    def edit(rows):
        rows[line - 1][rows[0].index(name)] = value
        return rows

    return lambda text: rewritten(text, edit)


def decimal_commas(rows):
    return [[re.sub(r"^(\d+)\.(\d+)$", r"\1,\2", field) for field in row] for row in rows]


SAVED_AGAIN = {
    "CR": lambda text: text.replace("\n", "\r"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "BOM": lambda text: "\ufeff" + text,
    "no last newline": str.rstrip,
    "semicolons": lambda text: rewritten(text, delimiter=";"),
    "decimal commas": lambda text: rewritten(text, decimal_commas, delimiter=";"),
    "tabs": lambda text: rewritten(text, delimiter="\t"),
    "all quoted": lambda text: rewritten(text, quoting=csv.QUOTE_ALL),
    "sep line": lambda text: "sep=,\n" + text,
    "empty rows": lambda text: text + "," * 60 + "\n\n",
    "sorted": lambda text: rewritten(text, lambda rows: [rows[0], *rows[:0:-1]]),
    "columns moved": lambda text: rewritten(text, lambda rows: [row[::-1] for row in rows]),
    "capital flags": lambda text: text.replace("False", "FALSE"),
}
