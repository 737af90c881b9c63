#include "common/loop.h"

#include <errno.h>
#include <sys/param.h>

#include "common/require.h"

#define MOST_EVENTS 65536

struct loop_times loop_times;

static int poller;
static int64_t last_asked_at;

void loop_open(void) {
    poller = require(epoll_create1(0), "create an event loop");
}

void loop_watch(struct watcher *watcher, uint32_t events) {
    if (events == watcher->events) {
        return;
    }
    int change = events == 0 ? EPOLL_CTL_DEL : watcher->events ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
    struct epoll_event event = {.events = events, .data.ptr = watcher};
    require(epoll_ctl(poller, change, watcher->descriptor, &event), "watch a descriptor");
    watcher->events = events;
}

void loop_turn(int64_t deadline) {
    int64_t now = clock_now();
    struct timespec sleep = {.tv_nsec = MAX(0, MIN(deadline - now, TICK))};

    static struct epoll_event events[MOST_EVENTS];
    int count = epoll_pwait2(poller, events, MOST_EVENTS, &sleep, NULL);
    require(count < 0 && errno == EINTR ? 0 : count, "wait for events");
    if (count < 0) {
        /* This program was stopped and continued. Fetch what came meanwhile. */
        count = epoll_wait(poller, events, MOST_EVENTS, 0);
    }

    int64_t woke_at = clock_now();
    loop_times = (struct loop_times){
        .quiet_at = last_asked_at,
        .woke_at = woke_at,
        .due_at = MIN(woke_at, now + sleep.tv_nsec),
        .busy_for = now - loop_times.woke_at,
    };
    last_asked_at = now;
    for (int index = 0; index < count; index++) {
        struct watcher *watcher = events[index].data.ptr;
        watcher->ready(watcher);
    }
}
