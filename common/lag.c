#include "common/lag.h"

#include <limits.h>
#include <sys/param.h>

#include "common/require.h"

/* On netem a packet meets a delay timer and a rate timer in each direction. */
#define TIMERS_PER_ROUND_TRIP 4
/* A sender leaves slow start when a round trip has grown by an eighth, within these limits. */
#define LEAST_GROWTH (4 * MILLISECOND)
#define MOST_GROWTH (16 * MILLISECOND)
/* Enough for the handshake, and for a window to double until it fills the send buffer. */
#define SLOW_START_ROUND_TRIPS 12

struct crew_lag *crew_lag;

static void raise_to(_Atomic int64_t *maximum, int64_t value) {
    int64_t seen = *maximum;
    while (value > seen && !atomic_compare_exchange_weak(maximum, &seen, value)) {
    }
}

static void note_wait(struct lane_lag *lane, int64_t wait) {
    raise_to(&lane->longest_wait, wait);
    if (wait > LEAST_GROWTH / 2 && clock_now() - wait < lane->slow_start_until) {
        raise_to(&lane->slow_start_wait, wait);
    }
}

void lag_note_running(void) {
    static _Atomic int64_t *last_ran;
    if (last_ran == NULL) {
        uint32_t number = crew_lag->programs++;
        if (number >= MOST_PROGRAMS) {
            errx(EXIT_FAILURE, "a crew may have at most %d programs", MOST_PROGRAMS);
        }
        last_ran = &crew_lag->last_ran[number];
    }
    *last_ran = clock_now();
}

void lag_add_possible(struct lane_lag *lane, int64_t lag) {
    raise_to(&lane->possible_lag, lag);
}

void lag_start_clock(struct lag_clock *clock) {
    clock->cpu_read = clock_cpu();
    clock->now = clock->turn_due_at = clock_now();
}

static int64_t lag_from_peer(const struct lag_clock *clock) {
    enum end peer = clock->end == CLIENT ? SERVER : CLIENT;
    return crew_lag->link_makes_up_for_lag ? 0 : clock->lane->ends[peer].call_lag;
}

void lag_begin_turn(struct lag_clock *clock) {
    note_wait(clock->lane, loop_times.woke_at - loop_times.due_at);
    clock->turn_due_at = loop_times.woke_at - lag_from_peer(clock);
    clock->cpu_read = clock_cpu();
    clock->turns++;
}

void lag_begin_timed_turn(struct lag_clock *clock, int64_t due_at) {
    clock->turn_due_at = due_at;
    clock->cpu_read = clock_cpu();
    lag_update(clock);
}

void lag_note_arrival(struct lag_clock *clock, int64_t time) {
    if (crew_lag->link_makes_up_for_lag) {
        clock->turn_due_at = clock->lane->ends[clock->end].data_due_at;
    } else if (time >= loop_times.quiet_at) {
        /* An older time belongs to data that had to wait for a lost packet, which is not lag. */
        clock->turn_due_at = time - lag_from_peer(clock);
    }
}

void lag_update(struct lag_clock *clock) {
    int64_t cpu = clock_cpu();
    int64_t work = cpu - clock->cpu_read;
    clock->cpu += work;
    clock->cpu_read = cpu;
    clock->now = clock_now();
    /* Ideally the work began when the turn was due, or when the work before it was done. */
    clock->ideal_now = MIN(MAX(clock->ideal_now, clock->turn_due_at) + work, clock->now);
    clock->lag = clock->now - clock->ideal_now;
    note_wait(clock->lane, clock->lag);
}

static void begin_call(struct lag_clock *clock, int64_t lag) {
    clock->lane->ends[clock->end].call_lag = lag;
    clock->lane->ends[clock->end].call_ended_at = INT64_MAX;
}

void lag_begin_send(struct lag_clock *clock) {
    lag_update(clock);
    begin_call(clock, clock->lag);
}

/* A read can send a packet too: TCP holds an ACK back until there is room in the window. */
void lag_begin_receive(struct lag_clock *clock) {
    int64_t due_at = clock->lane->ends[clock->end].data_due_at;
    begin_call(clock, due_at > clock->ideal_now ? clock_now() - due_at : clock->lag);
}

void lag_end_call(struct lag_clock *clock) {
    clock->lane->ends[clock->end].call_ended_at = clock_now();
}

void lag_start_sample(struct lane_lag *lane, int64_t round_trip) {
    *lane = (struct lane_lag){.slow_start_until = clock_now() + SLOW_START_ROUND_TRIPS * round_trip,
                              .probes_before = crew_lag->probes,
                              .probes_lag_before = crew_lag->probes_lag};
}

/* A stalled program reports its lag only when it runs again, so count its silence. */
void lag_note_failure(struct lane_lag *lane) {
    int64_t now = clock_now();
    for (size_t program = 0; program < MOST_PROGRAMS; program++) {
        int64_t last_ran = crew_lag->last_ran[program];
        note_wait(lane, last_ran != 0 ? now - last_ran - TICK : 0);
    }
}

/* A wait that delayed nothing could still end slow start. Half of that growth is safe, since
 * one wait can shorten the least round trip that the sender has seen, and another lengthen one. */
static int64_t harmless_wait(const struct lane_lag *lane, int64_t round_trip) {
    /* Where slow start does not matter, a wait only has to stay clear of TCP's loss probe. */
    return MIN(round_trip / (lane->ignores_slow_start ? 4 : 16), MOST_GROWTH / 2);
}

/* Each of netem's timers that the sample met in turn counts as late as the average probe. The
 * latest probe of all is counted on top, in `possible_lag`. */
static int64_t lag_of_timers(const struct lag_clock *clock, int64_t elapsed, int64_t round_trip) {
    int64_t probes = crew_lag->probes - clock->lane->probes_before;
    int64_t total = crew_lag->probes_lag - clock->lane->probes_lag_before;
    int64_t round_trips = MIN(clock->turns, (elapsed + round_trip / 2) / MAX(round_trip, 1));
    return probes > 0 ? total / probes * round_trips * TIMERS_PER_ROUND_TRIP : 0;
}

int64_t lag_of_sample(const struct lag_clock *clock, int64_t elapsed, int64_t round_trip) {
    const struct lane_lag *lane = clock->lane;
    int64_t delay = clock->lag + lane->possible_lag + lag_of_timers(clock, elapsed, round_trip);
    return MAX(delay, lane->longest_wait - harmless_wait(lane, round_trip));
}

int64_t lag_of_slow_start(const struct lane_lag *lane, int64_t elapsed, int64_t round_trip) {
    bool may_have_ended =
        !lane->ignores_slow_start && lane->slow_start_wait > harmless_wait(lane, round_trip);
    return may_have_ended ? MAX(elapsed - SLOW_START_ROUND_TRIPS * round_trip, 0) : 0;
}

int64_t lag_of_held_lane(struct lane_lag *lane, int64_t elapsed, int64_t round_trip) {
    struct lag_clock clock = {.lane = lane, .end = CLIENT, .turns = LONG_MAX};
    clock.lag = lag_from_peer(&clock);
    return lag_of_sample(&clock, elapsed, round_trip);
}

double lag_wait_share(const struct lane_lag *lane, int64_t round_trip) {
    double limit = harmless_wait(lane, round_trip) + MILLISECOND / 2;
    return crew_lag->link_makes_up_for_lag ? lane->longest_wait / limit : 0;
}

struct packet_lag lag_of_packet(int64_t now, int64_t emptied_at, const struct loop_times *loop,
                                struct cause delivery, struct cause call) {
    /* TCP answers a packet while it is being delivered, and the link reads answers at once. */
    bool may_answer = delivery.ended_at >= MAX(emptied_at, loop->woke_at);
    int64_t as_answer = delivery.lag + now - delivery.ended_at;

    /* A call's packet wakes the link, so it has surely waited only while the link was busy. */
    bool may_be_called = call.ended_at >= MAX(emptied_at, loop->quiet_at);
    int64_t since_call = now - MIN(call.ended_at, now);
    int64_t busy = now - loop->woke_at + loop->busy_for;
    int64_t overslept = loop->woke_at - loop->due_at;
    struct packet_lag as_called = {call.lag + MIN(since_call, busy),
                                   call.lag + MIN(since_call, busy + overslept)};

    if (may_answer && may_be_called) {
        return (struct packet_lag){MIN(as_answer, as_called.certain),
                                   MAX(as_answer, as_called.possible)};
    }
    if (may_answer) {
        return (struct packet_lag){as_answer, as_answer};
    }
    if (may_be_called) {
        return as_called;
    }
    /* One of TCP's timers sent it, and whatever set that timer may have been late. */
    int64_t inherited = call.ended_at > delivery.ended_at ? call.lag : delivery.lag;
    return (struct packet_lag){0, inherited + now - loop->due_at};
}

int64_t lag_ideal_send_time(struct lane_lag *lane, enum end end, struct sender_lag *sender,
                            int64_t emptied_at) {
    int64_t now = clock_now();
    struct cause call = {lane->ends[end].call_ended_at, lane->ends[end].call_lag};
    struct cause delivery = sender->kernel_answers ? sender->delivery : (struct cause){0};
    struct packet_lag lag = lag_of_packet(now, emptied_at, &loop_times, delivery, call);
    /* It cannot overtake the packet before it. */
    sender->last_sent_at = MAX(now - lag.certain, sender->last_sent_at);
    note_wait(lane, lag.possible);
    raise_to(&lane->possible_lag, sender->last_sent_at - (now - lag.possible));
    return sender->last_sent_at;
}

int64_t lag_note_delivery(struct lane_lag *lane, enum end end, int64_t due_at, bool wakes_program) {
    if (wakes_program) {
        lane->ends[end].data_due_at = due_at;
    }
    int64_t lag = clock_now() - due_at;
    note_wait(lane, lag);
    return lag;
}

void lag_note_probe(int64_t lag) {
    crew_lag->probes_lag += lag;
    crew_lag->probes++;
}
