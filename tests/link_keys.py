"""What each link key must do to real connections, whichever back end shapes them."""

import lane_sharing
import pytest

SCENARIO = """
samples: 3
timeout: 5s
lag_budget: {floor: 5ms}
catalog:
  chains:
    small: {key: p256, intermediates: 0}
    fits: {key: p256, intermediates: 0, size: 13KB}
    edge: {key: p256, intermediates: 0, size: 42750}
    overflows: {key: p256, intermediates: 0, size: 16KB}
configs:
  plain: &plain {group: x25519, chain: small}
  fits: {<<: *plain, chain: fits}
  overflows: {<<: *plain, chain: overflows}
  wide: {<<: *plain, chain: overflows, initcwnd: 20}
  small-mtu: {<<: *plain, chain: fits, mtu: 1000}
  hello: &hello {<<: *plain, group: X25519MLKEM768, mtu: 600, chain: small}
  narrow-hello: {<<: *hello, client_initcwnd: 1}
  slow-up: {<<: *plain, uplink: 50kbit}
  reno: {<<: *plain, congestion: reno}
  dead: {<<: *plain, loss: 100%}
  short-queue: {<<: *plain, queue: 6}
  v4-edge: &edge {<<: *plain, chain: edge, initcwnd: 30}
  v6-edge: {<<: *edge, ip: 6}
  v6-queue: {<<: *plain, ip: 6, queue: 6}
  jitter-only: {<<: *plain, jitter: 40ms}
grid:
  - config: [plain, fits, overflows, wide, small-mtu, hello, narrow-hello, slow-up, reno, dead]
    rtt: 100ms
    placement: [path, sender]
  - config: [plain, short-queue, v6-queue]
    rtt: 40ms
    bandwidth: 8Mbit
    size: 100KB
    placement: [path, sender]
  - {config: [v4-edge, v6-edge], rtt: 100ms, placement: [path, sender]}
  - {config: jitter-only, rtt: 0ms, placement: [path, sender]}
"""


def median(samples, config, column, size=0):
    return samples[(samples.config == config) & (samples.size_bytes == size)][column].median()


def round_trips(samples, config):
    return round(median(samples, config, "handshake_ms") / 100)


class LinkKeys:
    """A test module inherits this, and gives the fixture `samples`."""

    @pytest.fixture(params=["path", "sender"])
    def placed(self, request, samples):
        return samples[samples.placement == request.param]

    def test_a_round_trip_takes_the_rtt(self, placed):
        assert 100 <= median(placed, "plain", "tcp_ms") < 106

    def test_a_chain_past_the_window_costs_exactly_one_round_trip(self, placed):
        assert [round_trips(placed, name) for name in ("fits", "overflows", "wide")] == [2, 3, 2]

    def test_a_smaller_mtu_fits_less_in_the_window(self, placed):
        assert round_trips(placed, "small-mtu") == 3

    def test_the_client_has_a_window_of_its_own(self, placed):
        assert [round_trips(placed, name) for name in ("hello", "narrow-hello")] == [2, 3]

    def test_the_uplink_slows_only_what_the_client_sends(self, placed):
        syn_ms = 74 * 8 / 50
        assert median(placed, "slow-up", "tcp_ms") == pytest.approx(100 + syn_ms, abs=5)

    def test_bandwidth_bounds_a_transfer(self, placed):
        on_the_wire_ms = 100_000 * 1514 / 1448 * 8 / 8000
        assert 0 < median(placed, "plain", "ttlb_ms", 100_000) - 3 * 40 - on_the_wire_ms < 60

    def test_another_congestion_control_takes(self, placed):
        # The run stops unless both sockets say that they use it.
        assert list(placed[placed.config == "reno"].status) == ["ok"] * 3

    def test_ipv6_fits_twenty_bytes_less_in_each_segment(self, placed):
        assert 30 * 1428 < median(placed, "v6-edge", "handshake_bytes_down") <= 30 * 1448
        assert [round_trips(placed, name) for name in ("v4-edge", "v6-edge")] == [2, 3]

    def test_jitter_needs_no_delay(self, placed):
        times = placed[placed.config == "jitter-only"].ttlb_ms
        # Of the 12 or more packets that the three samples wait for, about half are delayed.
        assert times.count() == 3 and times.sum() > 15

    def test_timeouts_are_rows(self, placed):
        dead = placed[placed.config == "dead"]
        assert list(dead.status) == ["timeout"] * 3
        assert dead.ttlb_ms.isna().all()

    @pytest.mark.parametrize("config", ["short-queue", "v6-queue"])
    def test_a_full_queue_drops_on_the_path_and_holds_back_at_the_sender(self, samples, config):
        path, sender = (samples[samples.placement == each] for each in ("path", "sender"))
        assert median(path, "plain", "retransmissions_down", 100_000) == 0
        assert median(path, config, "retransmissions_down", 100_000) > 0
        assert median(sender, config, "retransmissions_down", 100_000) == 0
        slowed, free = (median(sender, c, "ttlb_ms", 100_000) for c in (config, "plain"))
        assert slowed > free + 40


@pytest.mark.parametrize("placement", lane_sharing.PLACEMENTS)
class LaneSharing:
    """A test module inherits this, and gives the fixture `outcomes`, from lane_sharing.py."""

    def test_three_connections_and_a_udp_flow_share_the_delay_and_rate(self, outcomes, placement):
        *round_trips_ms, together_ms = outcomes[placement]["shared"]
        assert len(round_trips_ms) == 4
        assert (
            min(round_trips_ms) >= lane_sharing.RTT_MS
            and sum(round_trips_ms) < 4 * 1.9 * lane_sharing.RTT_MS
        )
        # If one flow had a rate of its own, the others would need three quarters of this.
        at_the_rate_ms = 1000 * 4 * lane_sharing.FLOW_BYTES / lane_sharing.BYTES_PER_S
        assert at_the_rate_ms <= together_ms < 1.6 * at_the_rate_ms

    def test_nothing_of_a_sample_reaches_the_next(self, outcomes, placement):
        in_time, in_the_next_sample = outcomes[placement]["left"]
        assert 0 < in_time < lane_sharing.DATAGRAMS
        assert in_the_next_sample == 0

    def test_bursts_have_their_length_and_keep_the_share_of_loss(self, outcomes, placement):
        """3,000 datagrams hold about 150 bursts. The end of a sample cuts some short."""
        lost = "".join(outcomes[placement]["bursts"])
        bursts = lost.replace(".", " ").split()
        assert lost.count("x") / len(lost) == pytest.approx(0.2, abs=0.09)
        assert lost.count("x") / len(bursts) == pytest.approx(3.8, abs=1.4)

    def test_a_sample_can_start_within_a_burst(self, outcomes, placement):
        first_packets = [sample[0] for sample in outcomes[placement]["bursts"]]
        assert 0 < first_packets.count("x") < len(first_packets) / 2
