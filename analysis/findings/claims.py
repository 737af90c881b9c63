"""Published claims, each judged by its own rule against what the run measured."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from lastbyte import selection
from lastbyte.analysis.results import Result
from lastbyte.analysis.run import Run
from lastbyte.analysis.statistics import estimates
from lastbyte.analysis.statistics.estimates import Estimate


@dataclass(frozen=True)
class Check:
    """A claim's quantity in one result, at one percentile."""

    result: Result
    percentile: float
    ours: Estimate
    agrees: bool


@dataclass(frozen=True)
class Judgement:
    figure: str
    claim: Mapping[str, Any]
    checks: list[Check]

    @property
    def verdict(self) -> str:
        agreeing = sum(check.agrees for check in self.checks)
        if agreeing == len(self.checks):
            return "agrees"
        return "partly agrees" if agreeing else "differs"


def judge(run: Run) -> list[Judgement]:
    """Judges each published claim for which the run has matching results."""
    judgements = [
        Judgement(name, claim, list(_checks(run, claim)))
        for name, figure in run.view["figures"].items()
        for claim in figure["published"]
    ]
    return [judgement for judgement in judgements if judgement.checks]


def _checks(run: Run, claim: Mapping[str, Any]) -> Iterator[Check]:
    for result in run.results(claim["where"], claim["mix"]):
        if claim["measure"] != "value_ms" and not result.compared:
            continue
        for percentile in claim["percentiles"]:
            ours = _quantity(run, claim, result, percentile)
            if ours.known:
                yield Check(result, percentile, ours, _agrees(claim, ours))


def _quantity(run: Run, claim: Mapping[str, Any], result: Result, percentile: float) -> Estimate:
    own = result.estimate(claim["metric"], percentile, claim["measure"])
    reference = claim.get("over") or claim.get("minus")
    if not reference:
        return own
    other = _counterpart(run, claim, result, reference["where"]) if reference["where"] else result
    if other is None:
        return Estimate()
    combine = estimates.ratio if "over" in claim else estimates.difference
    percentile = reference.get("percentile", percentile)
    return combine(own, other.estimate(claim["metric"], percentile, claim["measure"]))


def _counterpart(
    run: Run, claim: Mapping[str, Any], result: Result, where: selection.Selector
) -> Result | None:
    """The result that has the values of `where` and is otherwise the same."""
    results = run.results({}, claim["mix"])
    numbered = [
        {"columns": {**other.columns, "cell": number}, "derived": other.derived}
        for number, other in enumerate(results)
    ]
    number = selection.baselines(numbered, where).get(results.index(result))
    return None if number is None else results[number]


def _agrees(claim: Mapping[str, Any], ours: Estimate) -> bool:
    if "within" in claim:
        return bool(abs(ours.value - claim["value"]) <= abs(claim["value"]) * claim["within"] / 100)
    if "overlaps" in claim:
        low, high = (ours.low, ours.high) if ours.supported else (ours.value, ours.value)
        return bool(low <= claim["overlaps"][1] and high >= claim["overlaps"][0])
    if "between" in claim:
        return bool(claim["between"][0] <= ours.value <= claim["between"][1])
    if "above" in claim:
        return bool(ours.value > claim["above"])
    return bool(ours.value < claim["below"])
