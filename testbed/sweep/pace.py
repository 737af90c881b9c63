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
HANDSHAKE_CAPACITY = 0.95  # most of a handshake is the server's, which has one thread
USER_PROGRAM_SLOWDOWN = (
    4  # we cannot see one handshake wait for another there, so that must be rare
)
REDO_SLOWDOWN = 3

FASTEST, SLOWEST = 0.5, 64.0
HOPELESS_STREAK = 20  # samples over budget in a row, at the slowest pace
FULL_RECOVERY_FROM = 8  # the slowdown at which RECOVER applies in full
AMPLE_ROOM = 0.6  # of the budget
# How much the logarithm of the slowdown changes in the time that one sample takes.
SLOW_DOWN = 0.3
RECOVER = -0.15  # toward the forecast pace, while there is room to spare
CREEP = -0.01  # otherwise, to find out whether a faster pace works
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
    spare = min(max(CREW_CAPACITY - load_in_flight, 0.2), HANDSHAKE_CAPACITY)
    return max((handshake_cpu_ms + guess.packets_cpu_ms) / CREW_CAPACITY, handshake_cpu_ms / spare)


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
    """A factor on every gap, which follows the lag that the samples report."""

    def __init__(self) -> None:
        self.slowdown = 1.0
        self._misses_at_slowest = 0

    @property
    def is_hopeless(self) -> bool:
        return self._misses_at_slowest >= HOPELESS_STREAK

    def learn(self, slowdown_at_start: float, share_of_budget: float, wait_share: float) -> None:
        """Steps from the pace that the sample met, since thousands may report on an older pace."""
        if share_of_budget > 1:
            step = SLOW_DOWN
        elif max(share_of_budget, wait_share) < AMPLE_ROOM:
            # The slower the pace, the likelier that other work causes the misses, and not our load.
            slow = min(max(math.log(slowdown_at_start, FULL_RECOVERY_FROM), 0), 1)
            step = min(CREEP, RECOVER * slow**2)
        else:
            step = CREEP
        self.slowdown *= (slowdown_at_start * math.exp(step) / self.slowdown) ** WEIGHT
        self.slowdown = min(max(self.slowdown, FASTEST), SLOWEST)
        missed = share_of_budget > 1 and slowdown_at_start == SLOWEST
        self._misses_at_slowest = self._misses_at_slowest + 1 if missed else 0
