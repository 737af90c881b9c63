"""What each config of a ranking is called, what it is, and which TLS library it ran on."""

from collections.abc import Sequence
from pathlib import PurePath

from lastbyte.analysis.findings.ranking import Ranking, Standing
from lastbyte.analysis.results import Result
from lastbyte.analysis.run import Run
from lastbyte.analysis.text.labels import Labels, splitting

_LIBRARIES = {"s2n": "s2n-tls", "openssl": "OpenSSL"}
_ALWAYS = ("group", "chain", "client_chain")
_PROGRAMS = ("server", "client")
_ENDS = ("stack", *_PROGRAMS)


class Configs:
    def __init__(self, run: Run, labels: Labels, ranking: Ranking) -> None:
        self._labels, self._versions = labels, run.record["versions"]
        firsts = [standing.results[0] for standing in ranking.standings]
        self._named_by = splitting(firsts, _ENDS, labels.identity)
        self._differing = splitting(firsts, firsts[0].columns if firsts else [], [])
        self.shared_library = (
            "" if splitting(firsts, _ENDS, []) or not firsts else self.library(firsts[0])
        )

    def name(self, result: Result) -> str:
        library = _LIBRARIES.get(result.columns.get("stack", ""))
        name = self._labels.contender(result)
        name += f" on {library}" if "stack" in self._named_by else ""
        return name + "".join(
            f" with {_program(result, e)}" for e in _PROGRAMS if e in self._named_by
        )

    def setting(self, result: Result) -> str:
        """Describes the result's conditions, such as link and size, but not which ends ran."""
        names = [name for name in self._labels.conditions if name not in _ENDS]
        return self._labels.describe(result, names)

    def library(self, result: Result) -> str:
        """The library of lastbyte's ends, and any end that is the user's."""
        stack = result.columns.get("stack")
        library: str = self._versions.get(stack) or _LIBRARIES.get(stack or "", "several libraries")
        users = [_program(result, end) for end in _PROGRAMS if result.columns.get(end)]
        return " and ".join([*users, library][:2])

    def meaning(self, results: Sequence[Result]) -> str:
        """The group, the chains, and whatever else sets the config apart from the others."""
        first = results[0]
        apart = [name for name in self._differing if first.derived.get(name) == "config"]
        unsaid = {*self._labels.identity, *_ENDS}
        names = [name for name in dict.fromkeys([*_ALWAYS, *apart]) if name not in unsaid]
        names = [name for name in names if not splitting(results, [name], [])]
        return self._labels.describe(first, [n for n in names if first.columns.get(n) is not None])

    def full_meaning(self, standing: Standing) -> str:
        library = "" if self.shared_library else self.library(standing.results[0])
        return "; ".join(filter(None, [self.meaning(standing.results), library]))


def _program(result: Result, end: str) -> str:
    words = (result.columns.get(end) or "").split()
    return f"the user's {end} ({PurePath(words[0]).name})" if words else f"lastbyte's {end}"
