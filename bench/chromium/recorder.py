"""Writes a HAR file from Chromium's network events, with the fields that its own tools export.

Playwright's recorder leaves out the initiators, and the time that a request waited to be sent.
"""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from playwright.sync_api import CDPSession

_EVENTS = ("requestWillBeSent", "responseReceived", "loadingFinished")


class Recorder:
    def __init__(self, session: CDPSession) -> None:
        self._requests: dict[str, dict[str, Any]] = {}
        for name in _EVENTS:
            session.on(f"Network.{name}", lambda event, name=name: self._note(name, event))
        session.send("Network.enable")
        # As the developer tools do. An image that a script adds then names that script.
        session.send("Debugger.enable")
        session.send("Debugger.setAsyncCallStackDepth", {"maxDepth": 32})

    def _note(self, name: str, event: dict[str, Any]) -> None:
        self._requests.setdefault(event["requestId"], {})[name] = event

    @property
    def finished(self) -> list[list[Any]]:
        """The three events of each request that has crossed the network."""
        whole = [each for each in self._requests.values() if len(each) == len(_EVENTS)]
        events = [[each[name] for name in _EVENTS] for each in whole]
        return [each for each in events if each[0]["request"]["url"].startswith("https:")]

    @property
    def time_ms(self) -> float:
        """From the start of the first request to the last byte."""
        start = min(sent["timestamp"] for sent, _, _ in self.finished)
        return float(1000 * (max(end["timestamp"] for _, _, end in self.finished) - start))

    def write(self, file: Path) -> None:
        entries = [_entry(*events) for events in self.finished]
        file.write_text(json.dumps({"log": {"version": "1.2", "entries": entries}}))


def _entry(sent: Any, received: Any, end: Any) -> dict[str, Any]:
    timing = received["response"]["timing"]
    header_s = timing["requestTime"] + timing["receiveHeadersEnd"] / 1000
    return {
        "startedDateTime": datetime.fromtimestamp(sent["wallTime"], UTC).isoformat(),
        "time": 1000 * (end["timestamp"] - sent["timestamp"]),
        "timings": {"receive": 1000 * (end["timestamp"] - header_s)},
        "request": {"method": "GET", "url": sent["request"]["url"]},
        "response": {
            "status": received["response"]["status"],
            "_transferSize": end["encodedDataLength"],
        },
        "_initiator": sent["initiator"],
    }
