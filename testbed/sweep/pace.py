"""How far apart connections start."""

import math
import os

from lastbyte.scenario import Scenario
from lastbyte.testbed.sweep.forecast import USUAL_HANDSHAKE_CPU_MS, Forecast, forecast

CORES_PER_CREW = 2
MOST_CREWS = 8  # one Python process feeds them all
BOOK_AHEAD_S = 0.3
START_UP_S = 6

# How many cores a crew may keep busy. A little above these, waits grow without bound.
CREW_CAPACITY = 1.5
SLOW_LINK_CAPACITY = 1.75  # where a handshake takes over SLOW_HANDSHAKE_MS, and has a larger budget
SLOW_HANDSHAKE_MS = 300
BULK_CAPACITY = 0.72  # most of a long transfer is the link program's, which has one thread too
HANDSHAKE_CAPACITY = 0.8  # most of a handshake is the server's, which has one thread
# In the user's program we cannot see one handshake wait for another, so that must be rare.
USER_PROGRAM_SLOWDOWN = 4
REDO_SLOWDOWN = 3

FASTEST, SLOWEST = 0.5, 64.0
HOPELESS_STREAK = 20  # samples over budget in a row, at the slowest pace
FULL_RECOVERY_FROM = 8  # the slowdown at which RECOVER applies in full
FULL_RECOVERY_AFTER = 100  # or this many samples in a row within their budget
AMPLE_ROOM = 0.6  # of the budget
# How much the logarithm of the slowdown changes in the time that one sample takes.
SLOW_DOWN = 0.3
RECOVER = -0.15  # toward the forecast pace, while there is room to spare
CREEP = -0.01  # otherwise, to find out whether a faster pace works
MOST_LOAD = 0.84  # of all the cores
LOAD_RESPONSE_S = 0.8
WEIGHT = 0.05  # of one sample in the running average


def crew_cores() -> list[list[int]]:
    cores = sorted(os.sched_getaffinity(0))
    crews = min(max(1, len(cores) // CORES_PER_CREW), MOST_CREWS)
    return [cores[first::crews] for first in range(crews)]


def usual_slowdown(scenario: Scenario) -> float:
    """How much slower this sweep must go than a full crew with our client and server."""
    share_of_cores = min(len(os.sched_getaffinity(0)) / CORES_PER_CREW, 1)
    # The other cells too, since their samples share the cores with the user's program.
    has_user_program = any(cell.server or cell.client for cell in scenario.cells)
    return (USER_PROGRAM_SLOWDOWN if has_user_program else 1) / share_of_cores


def netem_slowdown(cpu_ms: float, budget_ms: float) -> float:
    """On netem every wait counts as lag, so a tighter budget needs a lower load."""
    return 1 + 0.15 * cpu_ms / budget_ms


def packet_load(guess: Forecast) -> float:
    """The share of a core that a connection's packets take for as long as it holds a lane."""
    return guess.packets_cpu_ms / (guess.total_ms + BOOK_AHEAD_S * 1000)


def gap_ms(guess: Forecast, handshake_cpu_ms: float, load_in_flight: float = 0) -> float:
    """The time that a crew sets aside for one sample.

    Long transfers use CPU long after they start, which leaves less for new handshakes.
    """
    if guess.is_heavy:
        return guess.total_ms + guess.packets_cpu_ms
    handshake_cpu_ms *= guess.connections
    capacity = SLOW_LINK_CAPACITY if guess.handshake_ms > SLOW_HANDSHAKE_MS else CREW_CAPACITY
    spare = min(max(capacity - load_in_flight, 0.2), HANDSHAKE_CAPACITY)
    return max(
        (handshake_cpu_ms + guess.packets_cpu_ms) / capacity,
        handshake_cpu_ms / spare,
        # Long transfers leave room for one of them to reach its full rate.
        guess.bulk_cpu_ms / max(BULK_CAPACITY - guess.peak_load, 0.3),
    )


def estimate_s(scenario: Scenario, lanes: int | None) -> float:
    """Roughly how long a whole run takes, if `precision` ends nothing early."""
    guesses = [forecast(cell) for cell in scenario.cells]
    gaps = usual_slowdown(scenario) * sum(
        gap_ms(guess, USUAL_HANDSHAKE_CPU_MS) for guess in guesses
    )
    one_at_a_time = sum(guess.total_ms for guess in guesses)
    sweep_ms = scenario.samples * max(gaps / len(crew_cores()), one_at_a_time / (lanes or math.inf))
    slowest_ms = min(max(guess.slowest_ms for guess in guesses), scenario.timeout_ms)
    return START_UP_S + max(sweep_ms, slowest_ms) / 1000


class Pace:
    """A factor on every gap, which follows the samples' lag and the cores' load."""

    def __init__(self) -> None:
        self._for_lag, self._for_load = 1.0, FASTEST
        self._misses_at_slowest = self._kept_in_a_row = 0

    @property
    def slowdown(self) -> float:
        return min(max(self._for_lag, self._for_load), SLOWEST)

    @property
    def is_hopeless(self) -> bool:
        return self._misses_at_slowest >= HOPELESS_STREAK

    def learn(self, slowdown_at_start: float, share_of_budget: float, wait_share: float) -> None:
        """Steps from the pace that the sample met, since thousands may report on an older pace."""
        self._kept_in_a_row = 0 if share_of_budget > 1 else self._kept_in_a_row + 1
        if share_of_budget > 1:
            step = SLOW_DOWN
        elif max(share_of_budget, wait_share) < AMPLE_ROOM:
            # The slower the pace, the likelier that other work causes the misses, and not our load.
            slow = min(max(math.log(slowdown_at_start, FULL_RECOVERY_FROM), 0), 1)
            # A long run without a miss shows that whatever slowed the pace has passed.
            passed = min(self._kept_in_a_row / FULL_RECOVERY_AFTER, 1) * (slowdown_at_start > 1)
            step = min(CREEP, RECOVER * max(slow, passed) ** 2)
        else:
            step = CREEP
        self._for_lag *= (slowdown_at_start * math.exp(step) / self._for_lag) ** WEIGHT
        self._for_lag = min(max(self._for_lag, FASTEST), SLOWEST)
        missed = share_of_budget > 1 and slowdown_at_start == SLOWEST
        self._misses_at_slowest = self._misses_at_slowest + 1 if missed else 0

    def learn_load(self, cpu_s: float, in_s: float) -> None:
        """A long sample reports its lag only at its end, but an overload shows at once."""
        load = cpu_s / in_s / len(os.sched_getaffinity(0))
        response = min(in_s / LOAD_RESPONSE_S, 1)
        self._for_load = self.slowdown * (load / MOST_LOAD) ** response
