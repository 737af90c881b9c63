"""Reads a page that is written out in a catalog."""

from lastbyte.scenario.document import Node, suggest
from lastbyte.scenario.keys import PAGE_REQUEST_KEYS, with_defaults
from lastbyte.scenario.pages.page import Page, PageRequest, check_count, numbered


def read_written_page(node: Node, name: str) -> Page:
    fields = node.mapping("a page", ("requests",))
    lines = (fields.get("requests") or node.fail("needs requests")).mapping("named requests")
    given = {
        label: with_defaults(line, PAGE_REQUEST_KEYS, "a request's keys")
        for label, line in lines.items()
    }
    check_count(sum(keys["count"] for keys in given.values()), node)
    origins = numbered(keys["origin"] for keys in given.values())
    requests: list[PageRequest] = []
    last_of: dict[str, int] = {}
    for origin, (label, keys) in zip(origins, given.items(), strict=True):
        after = keys["after"]
        if after and after not in last_of:
            lines[label].fail(f"{after} is not an earlier request{suggest(after, last_of)}")
        request = PageRequest(origin, keys["size"], last_of.get(after), keys["pause"])
        if not requests and request.pause_ms:
            lines[label].fail("the page begins with this request, so it can have no pause")
        requests += [request] * keys["count"]
        last_of[label] = len(requests) - 1
    return Page(name, tuple(requests)).checked(node)
