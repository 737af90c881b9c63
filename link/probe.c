#include "link/probe.h"

#include <arpa/inet.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/lane.h"
#include "common/process.h"
#include "common/require.h"

/* Less than this counts only through the average, which saves visiting every lane. */
#define NOTABLE_LAG (50 * MICROSECOND)
/* This program's usual time to wake, which lanes do not wait for. */
#define WAKING (50 * MICROSECOND)
#define GIVEN_UP_AFTER (20 * MILLISECOND)

static int64_t held_for;
static int64_t latest_due_at;

/* Each probe carries the time when it should come back. */
static void send_probe(int socket) {
    latest_due_at = clock_now() + held_for;
    require(write(socket, &latest_due_at, sizeof latest_due_at), "send a probe");
}

static void charge_every_lane(int64_t lag) {
    for (uint32_t lane = 0; lag > NOTABLE_LAG && lane < lanes_used(); lane++) {
        lag_add_possible(&lanes[lane].lag, lag);
    }
}

/* The kernel's timestamp leaves out this program's own waking, which lanes do not wait for. */
static int64_t arrival_time(int socket) {
    struct timespec stamp;
    require(ioctl(socket, SIOCGSTAMPNS, &stamp), "read a probe's timestamp");
    return clock_from_real(stamp);
}

static void receive_probe(struct watcher *watcher) {
    int64_t due_at;
    require(read(watcher->descriptor, &due_at, sizeof due_at), "receive a probe");
    int64_t lag = MAX(arrival_time(watcher->descriptor) - due_at, 0);
    lag_note_probe(lag);
    /* The timestamp is from before the core's backlog, where lanes' packets wait too. */
    charge_every_lane(MAX(lag, clock_now() - due_at - WAKING));
    if (due_at == latest_due_at) {
        send_probe(watcher->descriptor);
    }
}

static int socket_to_itself(void) {
    struct sockaddr_in self = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof self;
    int descriptor = require(socket(AF_INET, SOCK_DGRAM, 0), "open a socket");
    require(bind(descriptor, &self, size), "bind the probe");
    require(getsockname(descriptor, &self, &size), "find the probe's port");
    require(connect(descriptor, &self, size), "connect the probe");
    return descriptor;
}

void probe_run(int64_t delay) {
    struct watcher watcher = {.ready = receive_probe, .descriptor = socket_to_itself()};
    held_for = delay;
    loop_watch(&watcher, EPOLLIN);
    send_probe(watcher.descriptor);
    for (;;) {
        process_turn(INT64_MAX);
        int64_t overdue = loop_times.woke_at - latest_due_at;
        charge_every_lane(overdue);
        if (overdue > GIVEN_UP_AFTER) {
            send_probe(watcher.descriptor);
        }
    }
}
