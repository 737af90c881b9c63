/* Lag is how much sooner something would have happened if the testbed had never been late.
 *
 * Each end of a connection keeps a second, ideal clock. It advances only when data is due and while
 * that end computes. The real clock minus the ideal one is that end's lag.
 *
 * On tun, the link shortens a late packet's delay, so lag does not pass from one end to the other.
 * On netem it does pass, and probe packets measure how late netem's own timers are. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/loop.h"

#define MOST_PROGRAMS 64

enum end {
    CLIENT,
    SERVER,
    ENDS
};

/* Shared by the programs of a crew. */
struct crew_lag {
    /* Each program writes its own entry on every turn of its loop. The client reads them all. */
    _Atomic uint32_t programs;
    _Atomic int64_t last_ran[MOST_PROGRAMS];
    /* The link writes it at start-up: true on tun. Both ends read it. */
    bool link_makes_up_for_lag;
    /* The probes add to both on netem. The client reads them. */
    _Atomic int64_t probes, probes_lag;
};

/* Shared, for the sample on one lane. The client clears it when the sample starts. */
struct lane_lag {
    struct {
        /* The link writes when the latest data should have reached this end, which reads it. */
        _Atomic int64_t data_due_at;
        /* This end writes when its latest socket call ended (INT64_MAX during one), and its lag
         * then. The link reads both, and on netem the other end reads the lag. */
        _Atomic int64_t call_ended_at, call_lag;
    } ends[ENDS];
    /* Every program may raise these three. The client reads them. */
    _Atomic int64_t possible_lag;    /* the largest delay that may or may not have hit the sample */
    _Atomic int64_t longest_wait;    /* of any event, whether or not it delayed the sample */
    _Atomic int64_t slow_start_wait; /* the longest that began before `slow_start_until` */
    /* The client writes both when the sample starts. Every program reads the first. */
    int64_t slow_start_until;
    bool ignores_slow_start; /* an early end of slow start cannot change its time */
    /* The client alone: the crew's probe totals when the sample started. */
    int64_t probes_before, probes_lag_before;
};

extern struct crew_lag *crew_lag;

/* Every program */

/* Call on every turn of the loop. */
void lag_note_running(void);
void lag_add_possible(struct lane_lag *lane, int64_t lag);

/* Client and server */

struct lag_clock {
    struct lane_lag *lane;
    enum end end;
    int64_t now, ideal_now, lag, cpu; /* as of the latest lag_update() */
    int64_t turn_due_at;              /* when the turn in progress should have begun */
    int64_t cpu_read;
    long turns;
};

void lag_start_clock(struct lag_clock *clock);
/* A turn is the handling of one event from the loop. */
void lag_begin_turn(struct lag_clock *clock);
/* The same for a timer, which should have fired at `due_at`. */
void lag_begin_timed_turn(struct lag_clock *clock, int64_t due_at);
/* The kernel says that the event of this turn happened at `time`. */
void lag_note_arrival(struct lag_clock *clock, int64_t time);
/* Adds the CPU time since the last update to both clocks. */
void lag_update(struct lag_clock *clock);
/* Call one of the first two before a socket call, and the third after it. */
void lag_begin_send(struct lag_clock *clock);
void lag_begin_receive(struct lag_clock *clock);
void lag_end_call(struct lag_clock *clock);

/* Client */

void lag_start_sample(struct lane_lag *lane, int64_t round_trip);
/* Call when a sample fails, since a stalled program may be the cause. */
void lag_note_failure(struct lane_lag *lane);
/* The lag to report for a sample that has run for `elapsed`. */
int64_t lag_of_sample(const struct lag_clock *clock, int64_t elapsed, int64_t round_trip);
/* The same where the client is another program: what the server and the link added. */
int64_t lag_of_held_lane(struct lane_lag *lane, int64_t elapsed, int64_t round_trip);
/* The time that may be due to a wait that ended slow start. That can be most of a long transfer. */
int64_t lag_of_slow_start(const struct lane_lag *lane, int64_t elapsed, int64_t round_trip);
/* The longest wait that the link has made up for. Near 1, such waits begin to count as lag. */
double lag_wait_share(const struct lane_lag *lane, int64_t round_trip);

/* Link and probes */

/* Something that can make TCP send: a packet delivered to it, or a call by its program. */
struct cause {
    int64_t ended_at;
    int64_t lag;
};

/* The link makes up only for what is certain. The rest is reported. */
struct packet_lag {
    int64_t certain;
    int64_t possible;
};

/* How late a packet is that the link reads `now`, from a device that was empty at `emptied_at`. */
struct packet_lag lag_of_packet(int64_t now, int64_t emptied_at, const struct loop_times *loop,
                                struct cause delivery, struct cause call);

/* What the link remembers of one end of a lane. */
struct sender_lag {
    struct cause delivery; /* the latest to this end */
    bool kernel_answers;   /* that delivery: TCP does, but only a program answers UDP */
    int64_t last_sent_at;
};

/* When the packet that was just read from `end` should have been sent. */
int64_t lag_ideal_send_time(struct lane_lag *lane, enum end end, struct sender_lag *sender,
                            int64_t emptied_at);
/* Call just before a packet is delivered to `end`. Returns how late it is. */
int64_t lag_note_delivery(struct lane_lag *lane, enum end end, int64_t due_at, bool wakes_program);
void lag_note_probe(int64_t lag);
