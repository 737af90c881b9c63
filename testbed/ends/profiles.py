"""What client and server are told about TLS. Cells that differ only in link or size share it."""

import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from lastbyte.scenario import Cell
from lastbyte.testbed.certificates import HOST_NAME, Credentials, Issuer
from lastbyte.testbed.host.child import Options
from lastbyte.testbed.host.sandbox import SCRATCH

FIRST_PORT = 4433
BROWSER_PADDING = 560
"""Pads our hybrid ClientHello (about 1,410 bytes) to Chromium 156's size (1,921 to 2,017)."""
SECOND_SHARE_BYTES = 38


@dataclass(eq=False)
class Profile:
    port: int
    credentials: Credentials
    client_credentials: Credentials | None
    directory: Path
    """The scenario's folder, which is the working directory of the user's server or client."""
    cells: list[Cell] = field(default_factory=list)

    @property
    def cell(self) -> Cell:
        """Any one of the profile's cells: they agree on every key of the handshake."""
        return self.cells[0]

    def client_options(self) -> Options:
        client = self.client_credentials
        return self._shared_options() | {
            "root": self.credentials.root,
            "host": HOST_NAME,
            "signature": self.credentials.signature,
            "first-share": self.cell.first_share,
            "chain": client and client.chain,
            "key": client and client.key,
            "second-share": self.cell.second_share,
            "hello-padding": _hello_padding(self.cell),
        }

    def server_options(self) -> Options:
        return self._shared_options() | {
            "chain": self.credentials.chain,
            "key": self.credentials.key,
            "root": self.client_credentials and self.client_credentials.root,
        }

    def _shared_options(self) -> dict[str, object]:
        return {
            "port": self.port,
            "group": self.cell.group.base,
            "protocol": self.cell.protocol,
            "cipher": self.cell.cipher,
            "resumption": self.cell.resumption,
            "record-size": self.cell.record_size_bytes,
            "providers": ":".join(self.cell.providers),
            "ocsp": self.credentials.ocsp,
            "congestion": self.cell.congestion,
            "initial-datagram": self.cell.initial_datagram_bytes,
            "quic-retry": self.cell.quic_retry,
        }


def _hello_padding(cell: Cell) -> int:
    if cell.hello == "minimal":
        return cell.group.client_bytes
    lacks_share = cell.group.stand_in and not cell.second_share
    return cell.group.client_bytes + BROWSER_PADDING + SECOND_SHARE_BYTES * lacks_share


def issue_profiles(cells: Iterable[Cell], directory: Path, keys: Path = SCRATCH) -> list[Profile]:
    """Make the keys and certificates that these cells need."""
    issuer = Issuer(Path(tempfile.mkdtemp(dir=keys)))
    profiles: dict[object, Profile] = {}
    for cell in cells:
        identity = cell.profile_identity
        if identity not in profiles:
            profiles[identity] = Profile(
                FIRST_PORT + len(profiles),
                issuer.issue(
                    cell.chain, extra_bytes=cell.group.server_bytes, compression=cell.compression
                ),
                issuer.issue(cell.client_chain, role="client", compression=cell.compression)
                if cell.client_chain
                else None,
                directory,
            )
        profiles[identity].cells.append(cell)
    return list(profiles.values())
