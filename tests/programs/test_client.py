"""A connection that fails is a row with its cause."""

import json
import socket
import struct
import subprocess

import pytest

from lastbyte import programs
from lastbyte.scenario import Chain
from lastbyte.testbed.certificates import HOST_NAME, Issuer


def reset(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()


def close(connection):
    connection.shutdown(socket.SHUT_WR)


def ignore(connection):
    pass


@pytest.mark.parametrize(
    ("answer", "cause"),
    [(reset, "reset"), (close, "closed"), (ignore, "timeout"), (None, "refused")],
)
def test_a_failure_is_a_row_with_its_cause(tmp_path, sanitized, answer, cause):
    root = Issuer(tmp_path).issue(Chain("p256")).root
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        listener.settimeout(20)
        if answer:
            listener.listen()
        command = [programs.find("lastbyte-client"), f"--port={listener.getsockname()[1]}"]
        command += ["--group=x25519", f"--root={root}", f"--host={HOST_NAME}", "--timeout=2000"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as client:
            if answer:
                connection, _ = listener.accept()
                assert connection.recv(4096)
                answer(connection)
            row = json.loads(client.communicate(timeout=20)[0])
    assert (row["status"], client.returncode) == (cause, 1)
    assert ("tcp_ms" in row) == bool(answer)
    assert "handshake_ms" not in row
