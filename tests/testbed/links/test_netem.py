"""Real netem, in the guest kernel's virtual time."""

import link_keys
import pandas as pd
import pytest
import reference
from sweeps import write_scenario

from bench import conformance, in_guest
from lastbyte.errors import LastbyteError
from lastbyte.scenario import load
from lastbyte.testbed.links.netem import Stage
from lastbyte.testbed.sweep.plan import Plan


@pytest.fixture(scope="module")
def measured(guest, tmp_path_factory):
    folder = tmp_path_factory.mktemp("netem")
    keys = load(str(write_scenario(folder, link_keys.SCENARIO)), overrides=["timeout=1s"])
    table = load(str(write_scenario(folder, reference.SCENARIO)), samples=1)
    results = in_guest.measure([Plan.whole(keys, "netem"), Plan.whole(table, "auto")], 900)
    return [pd.DataFrame(rows) for rows in results]


class TestLinkKeys(link_keys.LinkKeys):
    @pytest.fixture
    def samples(self, measured):
        return measured[0]


def test_meets_the_reference_times(measured):
    reference.assert_met(measured[1])


def test_tun_conforms_to_netem(guest):
    comparisons = conformance.compare(samples=30)
    # Three samples of a steady cell may each use their whole lag budget, so the margin is wider.
    assert conformance.all_agree(comparisons, 0.02), "\n".join(conformance.table(comparisons))


def test_a_setting_that_reads_back_otherwise_is_an_error():
    stage = Stage("1:", limit=1000, bytes_per_s=125_000, delay_us=17_500, loss_pct=3)
    taken = {"limit": 1000, "rate": {"rate": 125_000}, "delay": {"delay": 0.0175}}
    stage.verify(taken | {"loss-random": {"loss": 0.03}})
    with pytest.raises(LastbyteError, match="did not take"):
        stage.verify(taken)
