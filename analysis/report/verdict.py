"""The paragraph that opens a report.

It says that a config adds or saves time only if the change is certain: its interval would exclude
0 even if twice as wide (`ranking.is_certain`). Other changes get a bound, or are called uncertain.
"""

import math
from collections.abc import Iterator, Sequence

from lastbyte.analysis.findings import ranking
from lastbyte.analysis.findings.causes import Cause
from lastbyte.analysis.findings.ranking import Standing
from lastbyte.analysis.findings.round_trips import Effect
from lastbyte.analysis.report import reasons
from lastbyte.analysis.report.reading import Reading
from lastbyte.analysis.results import Change, Result, grouped
from lastbyte.analysis.statistics.estimates import Estimate
from lastbyte.analysis.text import wording
from lastbyte.analysis.text.wording import counted, listed
from lastbyte.scenario.values import STAND_IN_MARK

_MOST_CONFIGS = 5
_NOTABLE_POINTS = 10
_NOTABLY_MORE = 1.1


def paragraph(reading: Reading) -> str:
    if not reading.ranking.standings:
        return "There are no samples yet."
    sentences = _Comparison(reading).sentences() if reading.ranking.contenders else _times(reading)
    return " ".join([*sentences, *_failures(reading)])


class _Comparison:
    def __init__(self, reading: Reading) -> None:
        self.reading, self.configs = reading, reading.configs
        self._explained: set[Cause] = set()
        self._gain = ""

    def sentences(self) -> Iterator[str]:
        """The costliest config comes first, and in the most detail."""
        contenders = self.reading.ranking.contenders[::-1]
        level = [standing for standing in contenders if standing.is_level]
        others = [standing for standing in contenders if not standing.is_level]
        told = others[: _MOST_CONFIGS - 1] + others[_MOST_CONFIGS - 1 :][-1:]
        yield self._opening()
        for standing in told:
            tell = self._one_result if len(standing.compared) == 1 else self._many_results
            yield from tell(standing, standing is told[0])
        if level:
            names = listed([self.configs.name(standing.results[0]) for standing in level], 4)
            bound = _bound([result.change() for one in level for result in one.compared])
            yield f"{names} {'stay' if level[1:] else 'stays'} within {bound} of the baseline."
        if untold := len(others) - len(told):
            yield f"The table has {counted(untold, 'more config')}."
        if any(standing.compared[1:] for standing in contenders):
            yield from self._about_ranges(contenders)

    def _about_ranges(self, contenders: Sequence[Standing]) -> Iterator[str]:
        run, total = self.reading.run, sum(len(standing.compared) for standing in contenders)
        uncertain = total - sum(len(standing.conclusive()) for standing in contenders)
        if 0 < uncertain < total:
            yield f"{uncertain:,} of {total:,} comparisons are too uncertain to count here."
        if not (run.drawn or run.view["mix"]):
            yield "Cells are not averaged together, because a grid does not say how common each is."

    def _opening(self) -> str:
        bases = [result for result in self.reading.results if result.baseline is result]
        names = list(grouped(bases, self.reading.labels.contender))
        name = self._introduced(names[0], bases) if len(names) == 1 else listed(names, 3)
        if len(bases) == 1:
            time = wording.milliseconds(bases[0].change().baseline_ms)
            takes = f"takes {time} on average to the last byte"
            return f"{self.reading.scope}, the baseline {name} {takes}."
        against = f"the baseline {name}".strip()
        return f"{self.reading.scope}, the mean time to last byte is compared with {against}."

    def _introduced(self, name: str, results: Sequence[Result]) -> str:
        """Returns the config's name, followed by its group and chain in brackets."""
        meaning = self.configs.meaning(results).replace(STAND_IN_MARK, "")
        if not meaning or "config" not in self.reading.labels.identity:
            return name
        return f"{name} ({meaning})".replace(f"{STAND_IN_MARK} (", " (a stand-in: ")

    def _name(self, standing: Standing, is_first: bool) -> str:
        name = self.configs.name(standing.results[0])
        return self._introduced(name, standing.results) if is_first else name

    def _because(self, result: Result, effect: Effect | None) -> str:
        """Returns the reason as a clause, or nothing if the paragraph has already given it."""
        if effect and effect.mean_ms > 0 and effect.cause in self._explained:
            return ""
        if effect and effect.mean_ms > 0:
            self._explained.add(effect.cause)
        return f": {reasons.sentence(result, effect)}"

    def _main_reason(self, result: Result) -> Effect | None:
        return self.reading.explanations.reason(result, result.change().ms.value)

    def _one_result(self, standing: Standing, is_first: bool) -> Iterator[str]:
        (result,) = standing.compared
        change, first_byte = result.change(), result.change("ttfb")
        said = f"{self._name(standing, is_first)} {_amount(change)}"
        if wait := ranking.lost_round_trip(result, self.reading.explanations):
            losing = _losing(result, self.reading.sample_name)
            said += f", and {losing}{self._because(result, wait)}"
        elif ranking.delays_only_first_byte(result):
            said += f", though its first byte is {wording.milliseconds(first_byte.ms.value)} later"
        if ranking.is_certain(change) and change.ms.value < 0:
            gain = reasons.sentence(result, self._main_reason(result))
            if gain == reasons.UNKNOWN:
                said += f"; {gain}"
            elif gain == self._gain:
                said += ", for the same reason"
            else:
                said += f". It gains because {gain}"
            self._gain = gain
        elif ranking.is_certain(change) and is_first and not wait:
            said += self._because(result, self._main_reason(result))
        yield f"{said}."

    def _many_results(self, standing: Standing, is_first: bool) -> Iterator[str]:
        name, conclusive = self._name(standing, is_first), standing.conclusive()
        total = counted(
            len(standing.compared), "cell" if "cell" in standing.results[0].columns else "pool"
        )
        if not conclusive:
            yield f"{name} is too uncertain to call in all {total}."
            return
        said = f"{name} {self._worst(standing, is_first)}"
        if losing := ranking.losing(standing, self.reading.explanations):
            example = max(losing, key=lambda result: result.change().pct.low)
            said += ". It" if is_first else ", and"
            said += f" loses a round trip in {len(losing):,} of {total}"
            if regained := sum(ranking.makes_up(result) for result in losing):
                said += f" (in {regained:,} it has caught up by the last byte)"
            said += self._because(example, losing[example])
        yield f"{said}."
        yield from self._best(standing)

    def _worst(self, standing: Standing, is_first: bool) -> str:
        worst = standing.conclusive()[-1]
        change = worst.change()
        if not ranking.is_certain(change):
            doubtful = [c for r in standing.conclusive() if not ranking.is_certain(c := r.change())]
            return f"adds under {_bound(doubtful)}"
        if change.ms.value < 0:
            return f"saves {wording.percent(-change.pct.value)} or more"
        longest = max(result.change().ms.value for result in standing.certain)
        if not is_first:
            percent = wording.percent(change.pct.value)
            return f"adds up to {percent} and {wording.milliseconds(longest)}"
        said = (
            f"adds up to {wording.with_interval(change.pct, wording.percent)}, which is"
            f" {wording.milliseconds(change.ms.value)} for {self.configs.setting(worst)}"
        )
        if (reason := self._main_reason(worst)) and not reason.is_wait:
            said += self._because(worst, reason)
        if longest > _NOTABLY_MORE * change.ms.value:
            said += f". Elsewhere it adds as much as {wording.milliseconds(longest)}"
        return said

    def _best(self, standing: Standing) -> Iterator[str]:
        for best in standing.certain[:1]:
            change = best.change()
            is_always = standing.cost[1] < 0
            if change.pct.value < (0 if is_always else -ranking.SMALL_COST_PCT):
                yield (
                    f"For {self.configs.setting(best)} it is {wording.percent(-change.pct.value)}"
                    f" faster ({self.reading.why_faster(best, change.ms)})."
                )


def _amount(change: Change) -> str:
    """Such as "adds 96.1 ms, or 23.4% (22.0% to 24.9%)"."""
    if ranking.mostly_fails(change):
        return "cannot be compared, because most connections fail"
    if ranking.is_certain(change):
        verb, sign = ("adds", 1) if change.ms.value > 0 else ("saves", -1)
        pct = Estimate(abs(change.pct.value), *sorted(sign * end for end in change.pct[1:]))
        share = wording.with_interval(pct, wording.percent)
        return f"{verb} {wording.milliseconds(abs(change.ms.value))}, or {share}"
    if ranking.is_small(change):
        return f"stays within {_bound([change])} of the baseline"
    if not change.pct.supported:
        return "has too few samples to judge"
    return f"is too uncertain to call ({wording.interval(change.pct, wording.signed_percent)})"


def _bound(changes: Sequence[Change]) -> str:
    """Returns a bound on all the changes, rounded up: in percent if under 5%, or else in ms."""
    percent = max(ranking.reach(change.pct) for change in changes)
    ms = max(ranking.reach(change.ms) for change in changes)
    if percent >= ranking.SMALL_COST_PCT:
        return wording.milliseconds(math.ceil(100 * ms) / 100)
    return wording.percent(max(math.ceil(10 * percent), 1) / 10)


def _losing(result: Result, sample_name: str) -> str:
    first, last = (result.change(metric).lost_round_trip_pct.value for metric in ("ttfb", "ttlb"))
    said = f"{wording.share(last)} of {sample_name}s lose a round trip"
    if first - last < _NOTABLE_POINTS:
        return said
    return f"{said} ({wording.share(first)} at the first byte)"


def _times(reading: Reading) -> Iterator[str]:
    """For a run without a baseline, states the fastest and the slowest median time."""
    ordered = sorted(reading.results, key=lambda result: result.estimate("ttlb", 50).value)
    yield f"{reading.scope}, nothing is compared with a baseline."
    openings = ["The fastest, {},", "The slowest, {},"] if len(ordered) > 1 else ["{}"]
    for opening, result in zip(openings, [ordered[0], ordered[-1]], strict=False):
        name = " for ".join(
            filter(None, [reading.configs.name(result), reading.configs.setting(result)])
        )
        median = wording.with_interval(result.estimate("ttlb", 50), wording.milliseconds)
        yield f"{opening.format(name)} has a median time to last byte of {median}."


def _failures(reading: Reading) -> Iterator[str]:
    failing = [result for result in reading.results if result.counts().failed]
    if not failing:
        return
    shares = {result: result.failed_pct for result in failing}
    worst = max(failing, key=shares.__getitem__)
    where = " for ".join(
        filter(None, [reading.configs.name(worst), reading.configs.setting(worst)])
    )
    timeout = f"{reading.run.scenario['timeout_ms'] / 1000:g} s"
    yield f"The highest failure rate is {wording.share(shares[worst])}, with {where}."
    if reading.ranking.contenders:
        yield f"A mean counts each failure as the {timeout} timeout."
