#include "quic/endpoint.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "common/process.h"
#include "common/require.h"

#define IDLE_TIMEOUT (120 * SECOND)

/* On tun, the link subtracts this end's lag from each packet's delay. So QUIC gets the ideal clock
 * (common/lag.h): on the real one it would measure RTTs too short and set its timers too late. */
int64_t endpoint_now(struct endpoint *endpoint) {
    struct lag_clock *clock = endpoint->clock;
    lag_update(clock);
    return crew_lag->link_makes_up_for_lag ? clock->ideal_now : clock->now;
}

/* When a datagram should have arrived. On tun the lane has that time for its latest datagram only,
 * so an earlier datagram may have to use its real arrival time. */
static int64_t due_at(const struct lag_clock *clock, int64_t arrived_at) {
    int64_t latest = clock->lane->ends[clock->end].data_due_at;
    return crew_lag->link_makes_up_for_lag ? MIN(arrived_at, latest) : arrived_at;
}

void begin_datagram_turn(struct lag_clock *clock, int64_t arrived_at) {
    lag_begin_turn(clock);
    lag_note_arrival(clock, arrived_at);
    clock->turn_due_at = MIN(clock->turn_due_at, due_at(clock, arrived_at));
}

static void begin_timer_turn(struct lag_clock *clock, int64_t deadline) {
    lag_begin_turn(clock);
    /* On netem the deadline is in real time, so it includes the lag of the turn that set it. */
    clock->turn_due_at = deadline - (crew_lag->link_makes_up_for_lag ? 0 : clock->lag);
}

static bool is_open(const struct endpoint *endpoint) {
    return endpoint->session->state == SESSION_OPEN && endpoint->error == 0;
}

/* A connection can fail while another's event is handled. Its deadline is then now, so that its own
 * timer fires at once and reports the failure. */
static int64_t next_deadline(const struct endpoint *endpoint) {
    return is_open(endpoint) ? session_deadline(endpoint->session) : endpoint->clock->now;
}

/* Re-arms the timer only for an earlier deadline. Most deadlines move later, and a timer that fires
 * early is simply set again. */
static void set_timer(struct endpoint *endpoint) {
    int64_t deadline = next_deadline(endpoint);
    if (deadline < endpoint->timer_set_for) {
        struct itimerspec time = {.it_value = {deadline / SECOND, deadline % SECOND}};
        require(timerfd_settime(endpoint->timer.descriptor, TFD_TIMER_ABSTIME, &time, NULL),
                "set a timer");
        endpoint->timer_set_for = deadline;
    }
}

static void transmit(struct endpoint *endpoint, const struct iovec *datagrams, int count) {
    lag_begin_send(endpoint->clock);
    int sent = udp_send(endpoint->socket.descriptor, datagrams, count);
    if (sent < 0 && errno != EAGAIN) {
        endpoint->error = errno;
    } else if (sent < count) {
        /* The send buffer was full, so the testbed lost a datagram: report 1 s of possible lag. */
        lag_add_possible(endpoint->clock->lane, SECOND);
    }
    lag_end_call(endpoint->clock);
}

/* Sends up to BATCH datagrams, and stops once they fill `room`. Returns whether more may follow. */
static bool send_batch(struct endpoint *endpoint, int64_t now, ssize_t *room) {
    static uint8_t buffers[BATCH][LARGEST_DATAGRAM];
    struct iovec datagrams[BATCH];
    int count = 0;
    for (size_t size; count < BATCH && *room > 0 && is_open(endpoint) &&
                      (size = session_write(endpoint->session, buffers[count], now)) > 0;
         count++) {
        datagrams[count] = (struct iovec){buffers[count], size};
        *room -= size;
    }
    if (count > 0) {
        transmit(endpoint, datagrams, count);
    }
    return count == BATCH;
}

/* As in Linux's TCP, only BBR paces. */
static void send_all(struct endpoint *endpoint) {
    ngtcp2_conn *quic = endpoint->session->quic;
    bool paces = strcmp(endpoint->session->profile->quic.congestion, "bbr") == 0;
    ssize_t room = paces ? (ssize_t)ngtcp2_conn_get_send_quantum(quic) : SSIZE_MAX;
    int64_t now = endpoint_now(endpoint);
    while (send_batch(endpoint, now, &room)) {
    }
    if (paces) {
        ngtcp2_conn_update_pkt_tx_time(quic, now);
    }
}

static void look_and_send(struct endpoint *endpoint) {
    endpoint->in_turn = true;
    endpoint->look(endpoint);
    send_all(endpoint);
    endpoint->in_turn = false;
    set_timer(endpoint);
    lag_update(endpoint->clock);
}

void endpoint_act(struct endpoint *endpoint) {
    if (!endpoint->in_turn && !endpoint->has_ended) {
        look_and_send(endpoint);
    }
}

static void end_turn(struct endpoint *endpoint) {
    look_and_send(endpoint);
    if (!is_open(endpoint)) {
        endpoint->has_ended = true;
        loop_watch(&endpoint->socket, 0);
        loop_watch(&endpoint->timer, 0);
        endpoint->end(endpoint);
    }
}

void endpoint_take(struct endpoint *endpoint, const struct datagram *datagram) {
    endpoint->in_turn = true;
    session_receive(endpoint->session, datagram->data, datagram->size, endpoint_now(endpoint));
    end_turn(endpoint);
}

static void expire_by(struct endpoint *endpoint, int64_t time) {
    int64_t deadline = endpoint->has_ended ? INT64_MAX : next_deadline(endpoint);
    if (deadline <= time) {
        begin_timer_turn(endpoint->clock, deadline);
        endpoint->in_turn = true;
        session_expire(endpoint->session, endpoint_now(endpoint));
        end_turn(endpoint);
    }
}

/* Datagrams and timers are handled in the order in which they were due. */
static void catch_up(struct endpoint *endpoint) {
    const struct datagram *datagrams;
    int64_t now = clock_now();
    int count = udp_receive(endpoint->socket.descriptor, &datagrams);
    if (count < 0) {
        endpoint->error = errno;
        begin_datagram_turn(endpoint->clock, now);
        end_turn(endpoint);
    }
    for (const struct datagram *each = datagrams; each < datagrams + count; each++) {
        if (each->drops > 0) {
            lag_add_possible(endpoint->clock->lane, SECOND);
        }
        expire_by(endpoint, due_at(endpoint->clock, each->arrived_at));
        if (!endpoint->has_ended) {
            begin_datagram_turn(endpoint->clock, each->arrived_at);
            endpoint_take(endpoint, each);
        }
    }
    if (count < BATCH) {
        expire_by(endpoint, now);
    }
}

static void on_datagram(struct watcher *watcher) {
    struct endpoint *endpoint = (struct endpoint *)watcher;
    if (!endpoint->has_ended) {
        catch_up(endpoint);
    }
}

static void on_timer(struct watcher *watcher) {
    struct endpoint *endpoint = (void *)((char *)watcher - offsetof(struct endpoint, timer));
    endpoint->timer_set_for = INT64_MAX;
    on_datagram(&endpoint->socket);
    if (!endpoint->has_ended) {
        set_timer(endpoint);
    }
}

void endpoint_open(struct endpoint *endpoint, int socket) {
    int timer = require(timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK), "create a timer");
    endpoint->socket = (struct watcher){.ready = on_datagram, .descriptor = socket};
    endpoint->timer = (struct watcher){.ready = on_timer, .descriptor = timer};
    endpoint->timer_set_for = INT64_MAX;
    loop_watch(&endpoint->socket, EPOLLIN);
    loop_watch(&endpoint->timer, EPOLLIN | EPOLLET); /* edge-triggered, so it needs no read */
    endpoint->session->datagram_size = udp_datagram_size(socket);
    /* In the testbed QUIC has no idle timeout: the sample's timeout ends the connection. */
    endpoint->session->idle_timeout = process_is_managed() ? 0 : IDLE_TIMEOUT;
}

void endpoint_close(struct endpoint *endpoint) {
    uint8_t datagram[LARGEST_DATAGRAM];
    size_t size = session_write_close(endpoint->session, datagram, clock_now());
    /* netem may lose the CONNECTION_CLOSE, and the user's server would then keep sending during the
     * lane's next sample. So send three copies. */
    bool may_be_lost = process_is_managed() && !crew_lag->link_makes_up_for_lag;
    for (int copies = may_be_lost ? 3 : 1; size > 0 && copies > 0; copies--) {
        (void)send(endpoint->socket.descriptor, datagram, size, 0);
    }
    close(endpoint->socket.descriptor);
    close(endpoint->timer.descriptor);
    endpoint->has_ended = true;
}
