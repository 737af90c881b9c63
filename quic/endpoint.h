/* Runs a session on a connected UDP socket and a timer, under the lag clock.
 *
 * A turn handles one datagram or one timer, and then sends all that QUIC allows. So the packets
 * that are sent do not depend on how many datagrams a busy program finds waiting. */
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
/* Sends CONNECTION_CLOSE unless the peer closed first or the connection timed out, and closes the
 * socket. Free the endpoint only between iterations of the event loop. */
void endpoint_close(struct endpoint *endpoint);

/* Tells the lag clock that this end now handles a datagram that arrived at `arrived_at`. */
void begin_datagram_turn(struct lag_clock *clock, int64_t arrived_at);
/* The `now` to pass to the session's functions. */
int64_t endpoint_now(struct endpoint *endpoint);
/* Passes a datagram to the session, and sends any reply. Call begin_datagram_turn() first. */
void endpoint_take(struct endpoint *endpoint, const struct datagram *datagram);
/* Calls `look` and sends what QUIC allows. Does nothing during a turn, whose end does the same. */
void endpoint_act(struct endpoint *endpoint);
