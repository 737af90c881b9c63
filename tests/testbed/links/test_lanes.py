"""The pool of lanes, over a back end that only takes notes."""

from hypothesis import given
from hypothesis import strategies as st

from lastbyte.scenario import Link
from lastbyte.testbed.links.lanes import Lanes

LINKS = st.builds(Link, rtt_ms=st.integers(1, 4), placement=st.sampled_from(["path", "sender"]))


class Notes:
    def __init__(self):
        self.shapes, self.reshapes = {}, 0

    def prepare(self, lanes):
        for number, link in lanes.items():
            assert self.shapes.get(number, link).build == link.build
        self.shapes.update(lanes)
        self.reshapes += len(lanes)

    def remembers_samples(self, link):
        return link.loss_burst is not None

    def drained(self, lanes):
        return set(lanes)


@given(st.lists(st.tuples(st.lists(LINKS, max_size=6), st.integers(0, 6)), max_size=12))
def test_each_sample_has_a_lane_of_its_own_with_its_link(steps):
    back_end = Notes()
    pool, held = Lanes(back_end), []
    for wanted, releases in steps:
        acquired = pool.acquire(wanted)
        assert [back_end.shapes[lane.number] for lane in acquired] == wanted
        held += acquired
        assert len({lane.number for lane in held}) == len(held)
        for _ in held[:releases]:
            pool.release(held.pop(0))


def test_a_new_link_for_every_sample_does_not_grow_the_pool():
    back_end = Notes()
    pool = Lanes(back_end)
    for first in range(0, 5000, 100):
        for lane in pool.acquire([Link(rtt_ms=first + n) for n in range(100)]):
            pool.release(lane)
    assert (len(back_end.shapes), back_end.reshapes) == (100, 5000)


def test_a_lane_that_would_remember_its_last_sample_is_prepared_again():
    back_end = Notes()
    pool = Lanes(back_end)
    for _ in range(3):
        pool.release(*pool.acquire([Link(rtt_ms=1, loss_pct=5, loss_burst=3)]))
    assert (len(back_end.shapes), back_end.reshapes) == (1, 3)


def test_a_lane_that_has_the_wanted_link_is_not_reshaped():
    back_end = Notes()
    pool = Lanes(back_end)
    for lane in pool.acquire([Link(rtt_ms=1), Link(rtt_ms=2)]):
        pool.release(lane)
    assert [lane.number for lane in pool.acquire([Link(rtt_ms=3), Link(rtt_ms=1)])] == [2, 1]
    assert back_end.reshapes == 3
