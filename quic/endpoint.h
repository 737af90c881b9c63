/* Runs a session on a connected UDP socket and a timer, under the lag clock.
 *
 * Each datagram and each timer is a turn of its own, which ends by sending all that may go. So the
 * packets that are sent do not depend on how many datagrams a busy program finds waiting. */
#pragma once

#include "common/lag.h"
#include "quic/udp.h"

struct endpoint {
    struct watcher socket, timer;
    int64_t timer_set_for;
    struct session *session;
    struct lag_clock *clock;
    /* Called in each turn, after the session has had the event and before anything is sent. */
    void (*look)(struct endpoint *endpoint);
    /* Called once, when the session is no longer open or the socket has failed. */
    void (*end)(struct endpoint *endpoint);
    int error; /* errno of the socket's failure */
    bool in_turn, has_ended;
};

/* Set `session`, `clock`, `look` and `end` first. The session is started after this. */
void endpoint_open(struct endpoint *endpoint, int socket);
/* Tells the peer, if there is anything to tell. Free the endpoint only between turns of the loop.
 */
void endpoint_close(struct endpoint *endpoint);

/* Begins the turn of a datagram that came at this time. */
void begin_datagram_turn(struct lag_clock *clock, int64_t arrived_at);
/* The time to give a session. */
int64_t endpoint_now(struct endpoint *endpoint);
/* Takes a datagram whose turn has begun. */
void endpoint_take(struct endpoint *endpoint, const struct datagram *datagram);
/* Calls `look` and sends all that may go, unless the endpoint's own turn is about to. */
void endpoint_act(struct endpoint *endpoint);
