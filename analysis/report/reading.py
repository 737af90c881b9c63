"""A run with its ranking, findings and labels, computed once for all parts of a report."""

from lastbyte.analysis.findings import claims, ranking
from lastbyte.analysis.findings.round_trips import Explanations
from lastbyte.analysis.report import reasons
from lastbyte.analysis.report.configs import Configs
from lastbyte.analysis.results import Result
from lastbyte.analysis.run import Run
from lastbyte.analysis.statistics.estimates import Estimate
from lastbyte.analysis.text import wording
from lastbyte.analysis.text.labels import Labels


class Reading:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.cells = run.results({}, {})
        self.labels = Labels(run)
        self.judgements = claims.judge(run)
        self.explanations = Explanations(run)
        self.ranking = ranking.rank(run, self.labels.identity)
        self.results = [result for one in self.ranking.standings for result in one.results]
        """The ranked results: the pools of the scenario's mix, or else the cells."""
        self.configs = Configs(run, self.labels, self.ranking)

    @property
    def scope(self) -> str:
        """The conditions of the ranking, such as "For the web population, with s2n-tls"."""
        run, library = self.run, self.configs.shared_library
        traffic = [self.labels.population()] if run.drawn else []
        if "cell" not in self.results[0].columns:
            traffic.append(f"a mix of {self.labels.mix(run.view['mix'])}")
        shared = self.labels.shared(self.results)
        if traffic:
            scope = f"for {' and '.join(traffic)}" + f", at {shared}" * bool(shared)
        elif self.labels.conditions or not shared:
            scope = f"in {wording.counted(len(self.results), 'cell')}" + f" ({shared})" * bool(
                shared
            )
        else:
            scope = f"at {shared}"
        return wording.sentence_case(f"{scope}, with {library}" if library else scope)

    @property
    def sample_name(self) -> str:
        pages = {cell["page"] is not None for cell in self.run.scenario["cells"]}
        return "sample" if len(pages) > 1 else "page load" if True in pages else "connection"

    def why_faster(self, result: Result, change_ms: Estimate, metric: str = "ttlb") -> str:
        return reasons.why_faster(self.explanations, result, change_ms, metric)
