/* A connection to the server, in whichever protocol. A sample opens it, sends requests on it, and
 * hears how far it has come. */
#pragma once

#include "client/fetch.h"
#include "common/lane.h"
#include "tls/profile.h"

enum connection_event {
    CONNECTED,
    HANDSHAKE_DONE,
    FIRST_BYTE, /* of a response's header */
    RESPONSE_DONE,
    FAILED, /* the last event */
};

struct connection;

/* What decides whether a QUIC server meets its amplification limit, in bytes of datagrams. */
struct quic_flight {
    long size;      /* all that the server sent until the client's handshake was done */
    long allowance; /* what the client's hello let it send, or 0 if a Retry lifted the limit */
};

struct connection_settings {
    const struct profile *profile;
    union address source, destination;
    bool fetches_ticket; /* a full handshake, whose ticket later connections resume with */
    /* The connections of a sample share one clock, as a browser's share one thread. */
    struct lag_clock *clock;
    /* Called only from the event loop, just after lag_update(). `fetch` is NULL unless the event
     * is about a response. It may open connections and send requests, but never closes one. */
    void (*hear)(struct connection *connection, enum connection_event event, struct fetch *fetch);
    void *owner;
};

struct protocol {
    const char *name;
    bool multiplexes; /* otherwise a request must wait until the response before it is done */
    /* Sends nothing yet, so that the first requests can go as 0-RTT data. */
    struct connection *(*create)(const struct connection_settings *settings);
    /* Sends as soon as it can: at once if the handshake is done, even in another connection's turn.
     * It holds back what exceeds the server's limit on streams. `fetch` lasts until close(). */
    void (*request)(struct connection *connection, struct fetch *fetch);
    void (*open)(struct connection *connection);
    /* Called between turns of the event loop. Returns how many packets it had to send again. */
    uint32_t (*close)(struct connection *connection);
};

/* What the owner may read. */
struct connection {
    const struct protocol *protocol;
    struct connection_settings settings;
    /* From CONNECTED on. Without TCP there is no such event, and `tcp` stays empty. */
    struct tcp_setup tcp;
    /* From the first event on */
    int64_t round_trip;
    /* From HANDSHAKE_DONE on */
    struct tls_facts facts;
    long handshake_bytes_up, handshake_bytes_down;
    struct quic_flight quic;

    const char *failure; /* with FAILED: timeout, reset, refused or closed */
};

const struct protocol *protocol_of(const struct profile *profile);
bool sends_early_data(const struct connection_settings *settings);
