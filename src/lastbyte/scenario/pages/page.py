"""A page: response sizes, and which request waits for which. It keeps no URL or content."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lastbyte.scenario.document import Node, ScenarioError
from lastbyte.scenario.values import read_line

MOST_REQUESTS = 1000
MOST_BYTES = 2**30
LONGEST_PAUSE_MS = 3_600_000
MOST_H1_CONNECTIONS = 6
"""The limit for each origin, as in browsers."""


class PageRequest(NamedTuple):
    origin: int
    """Origins are numbered from 0, as they first appear."""
    size_bytes: int
    after: int | None
    """The earlier request that must finish first. If None, the pause starts with the page."""
    pause_ms: float


@dataclass(frozen=True)
class Page:
    name: str
    requests: tuple[PageRequest, ...]
    document: int = 0
    """The request whose handshake and first byte a sample reports."""
    reading: str = field(default="", compare=False)
    """What was read from a HAR file. It is printed, and never recorded."""

    @property
    def origins(self) -> int:
        return 1 + max(request.origin for request in self.requests)

    @property
    def size_bytes(self) -> int:
        return sum(request.size_bytes for request in self.requests)

    def checked(self, place: Node) -> "Page":
        check_count(len(self.requests), place)
        for number, request in enumerate(self.requests):
            if not _is_valid(number, request):
                place.fail(
                    f"request {number + 1} needs an origin, a size, an earlier request to wait for,"
                    " and a pause of at most an hour"
                )
        if type(self.document) is not int or not 0 <= self.document < len(self.requests):
            place.fail("the page's document is none of its requests")
        if self.size_bytes > MOST_BYTES:
            place.fail(f"the page has {self.size_bytes:,} bytes; the limit is 1 GiB")
        return self

    def as_record(self) -> dict[str, Any]:
        requests = [request._asdict() for request in self.requests]
        return {"name": self.name, "document": self.document, "requests": requests}


def check_count(requests: int, place: Node) -> None:
    if not 0 < requests <= MOST_REQUESTS:
        place.fail(f"the page has {requests:,} requests; it may have 1 to {MOST_REQUESTS:,}")


def _is_valid(number: int, request: PageRequest) -> bool:
    def is_whole(value: object, most: int) -> bool:
        return type(value) is int and 0 <= value <= most

    return (
        is_whole(request.origin, number)
        and type(request.size_bytes) is int
        and request.size_bytes >= 0
        and (request.after is None or is_whole(request.after, number - 1))
        and type(request.pause_ms) in (int, float)
        and 0 <= request.pause_ms <= (LONGEST_PAUSE_MS if number else 0)
    )


def numbered(origins: Iterable[object]) -> list[int]:
    numbers: dict[object, int] = {}
    return [numbers.setdefault(origin, len(numbers)) for origin in origins]


def page_from_record(record: Any) -> Page:
    """Checks every value, since `run.json` may come from a stranger."""
    place = Node("", "pages")
    try:
        check_count(len(record["requests"]), place)
        requests = tuple(PageRequest(**request) for request in record["requests"])
        name = read_line(Node(record["name"], "pages"))
        return Page(name, requests, record["document"]).checked(place)
    except (KeyError, TypeError) as error:
        raise ScenarioError("pages", f"a page is damaged ({error})") from None
