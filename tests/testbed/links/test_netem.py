"""Real netem, in the guest kernel's virtual time."""

from functools import partial

import lanes
import link_keys
import pandas as pd
import pytest
import real_netem
import reference
from sweeps import write_scenario

from bench import conformance, in_guest
from lastbyte.errors import LastbyteError
from lastbyte.scenario import Link, load
from lastbyte.testbed.doctor.conformance import Agreement, Form
from lastbyte.testbed.links.netem import Egress
from lastbyte.testbed.links.qdiscs import Qdisc
from lastbyte.testbed.links.stages import Stage
from lastbyte.testbed.sweep.measuring import measure_rows
from lastbyte.testbed.sweep.plan import Plan

# Medians only, which few samples can judge. Each steady sample may use its whole lag budget, and
# at this confidence chance fails the check less than once in 10,000 runs.
SHORT_FORM = Form((50,), steady_samples=6, random_samples=60, steady_limit=0.02, confidence=0.999)


@pytest.fixture(scope="module")
def measured(guest, tmp_path_factory):
    """Everything but conformance, from one boot."""
    folder = tmp_path_factory.mktemp("netem")
    keys = load(str(write_scenario(folder, link_keys.SCENARIO)), overrides=["timeout=1s"])
    table = load(str(write_scenario(folder, reference.SCENARIO)), samples=1)
    steps = [
        partial(measure_rows, Plan.whole(keys, "netem")),
        partial(measure_rows, Plan.whole(table, "netem")),
        partial(lanes.in_sandbox, real_netem.experiments, Plan.whole(table, "auto")),
        real_netem.with_short_backlog,
    ]
    keys, table, results, backlog = in_guest.call(steps, 900)
    frames = {"keys": pd.DataFrame(keys), "reference": pd.DataFrame(table)}
    return results | frames | {"backlog": backlog}


class TestLinkKeys(link_keys.LinkKeys):
    @pytest.fixture
    def samples(self, measured):
        return measured["keys"]


class TestLaneSharing(link_keys.LaneSharing):
    @pytest.fixture
    def outcomes(self, measured):
        return measured["sharing"]


def test_meets_the_reference_times(measured):
    reference.assert_met(measured["reference"])


def test_passes_its_trial(measured):
    back_end, fall_back, record = measured["choice"]
    assert (fall_back, back_end.name, record["passed"]) == (None, "netem", True), record
    assert record["connect_ms"] == pytest.approx(35, abs=0.35)


def test_the_cost_of_a_lane_does_not_grow_with_the_pool(measured):
    """Virtual time counts instructions, so the host's load cannot move it."""
    few, many = measured["reshaping"].values()
    assert many[0] <= 1.3 * few[0] and many[1] <= 1.3 * few[1]


def test_a_drop_in_the_backlog_is_reported(measured):
    dropped, disturbed = measured["backlog"]
    assert dropped > 0 and disturbed


def test_a_handshake_is_charged_for_each_timer_and_a_lost_probe_is_sent_again(measured):
    usual, after_a_loss, with_late_timers = measured["probe"]
    assert max(usual, after_a_loss) < 0.5
    assert with_late_timers >= 8 * 0.2


def test_the_ends_are_not_real_time_on_a_kernel_where_that_holds_up_packets(measured):
    release, real_time = measured["real_time"]
    assert real_time == (release >= (6, 5))


def test_tc_reads_the_settings_that_were_asked_for(measured):
    delay, rate = measured["tc"]
    assert delay["delay"] == pytest.approx({"delay": 0.025, "jitter": 0.005, "correlation": 0})
    assert delay["loss-random"]["loss"] == pytest.approx(0.03)
    assert (rate["limit"], rate["rate"]["rate"]) == (77, 1_250_000)


def test_tun_conforms_to_netem(guest):
    comparisons = conformance.compare(SHORT_FORM)
    verdicts = {each.agreement for each in comparisons}
    assert verdicts == {Agreement.YES}, "\n".join(conformance.table(comparisons))


def test_a_setting_that_reads_back_otherwise_is_an_error():
    class IgnoresLoss:
        def replace(self, place, kind, options):
            self.options = Stage.from_options(options)._replace(loss=0).options(None)

        def read(self, place):
            return Qdisc(self.options, 0, 0)

    Egress(IgnoresLoss(), 1).install(Link(rtt_ms=35), 125_000)
    with pytest.raises(LastbyteError, match="did not take"):
        Egress(IgnoresLoss(), 1).install(Link(rtt_ms=35, loss_pct=3), 125_000)
