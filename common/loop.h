/* The event loop. It also records when the events in hand may have come. */
#pragma once

#include <stdint.h>
#include <sys/epoll.h>

#include "common/clock.h"

/* The longest sleep. A stall shows as a tick that came late. */
#define TICK (2 * MILLISECOND)

/* Embedded, as the first member, in whatever owns a descriptor. */
struct watcher {
    void (*ready)(struct watcher *watcher);
    int descriptor;
    uint32_t events;
};

/* What is known of when the events in hand came. */
struct loop_times {
    int64_t quiet_at; /* they came after this */
    int64_t woke_at;  /* and before this */
    int64_t due_at;   /* when the loop should have woken, at the latest */
    int64_t busy_for; /* how long it had worked without looking, before it slept */
};

extern struct loop_times loop_times;

void loop_open(void);
/* No events stops watching, as does closing the descriptor. */
void loop_watch(struct watcher *watcher, uint32_t events);
/* Sleeps until an event, `deadline` or the next tick, and handles the events. */
void loop_turn(int64_t deadline);
