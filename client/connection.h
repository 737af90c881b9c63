/* A connection to the server, in whichever protocol. A sample opens it, sends requests on it, and
 * hears how far it has come. */
#pragma once

#include "common/lane.h"
#include "tls/profile.h"

enum connection_event {
    CONNECTED,
    HANDSHAKE_DONE,
    FIRST_BYTE,
    RESPONSE_DONE,
    FAILED,
};

struct connection;

struct connection_settings {
    const struct profile *profile;
    struct sockaddr_in source, destination;
    bool fetches_ticket; /* a full handshake, whose ticket later connections resume with */
    /* It may send a request, or close the connection. */
    void (*hear)(struct connection *connection, enum connection_event event);
    void *owner;
};

struct protocol {
    /* Sends nothing yet, so that a first request can go as 0-RTT data. */
    struct connection *(*create)(const struct connection_settings *settings);
    /* Asks for a body of `size` bytes. The response before it must be done. */
    void (*request)(struct connection *connection, long size);
    /* Starts the clock and connects. Returns the time. */
    int64_t (*open)(struct connection *connection);
    /* Updates `retransmissions`, and sends whatever is held back. */
    void (*finish)(struct connection *connection);
    void (*close)(struct connection *connection);
};

/* What the owner may read. */
struct connection {
    const struct protocol *protocol;
    struct connection_settings settings;
    struct lag_clock clock; /* as of the latest event */
    /* From CONNECTED on */
    int64_t round_trip;
    struct tcp_setup tcp;
    /* From HANDSHAKE_DONE on */
    struct tls_facts facts;
    long handshake_bytes_up, handshake_bytes_down;

    const char *failure; /* with FAILED: timeout, reset, refused or closed */
    uint32_t retransmissions;
};

extern const struct protocol http1;
