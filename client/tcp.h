/* TLS over TCP, on which HTTP/1.1 and HTTP/2 are built. */
#pragma once

#include "client/connection.h"
#include "common/stream.h"

struct tcp_connection;

/* Takes what the server sent. No data means that the server closed. */
typedef void tcp_reader(struct tcp_connection *connection, const char *data, size_t size);

/* The first member of a protocol's own structure. */
struct tcp_connection {
    struct connection base;
    struct stream stream;
    struct tls_connection *tls;
    tcp_reader *read;
    enum {
        CONNECTING,
        SHAKING_HANDS,
        EXCHANGING,
        ENDED
    } state;
    bool in_turn;
    char *output, *early_data;
    size_t output_size, early_size;
};

/* Allocates `size` zeroed bytes, which start with the connection. */
void *tcp_create(size_t size, const struct connection_settings *settings, tcp_reader *read);
void tcp_open(struct connection *base);
uint32_t tcp_close(struct connection *base);

/* What is queued before the handshake goes as 0-RTT data, if the profile says so. */
void tcp_queue(struct tcp_connection *connection, const void *data, size_t size);
/* Sends what is queued, unless the connection's next step will. */
void tcp_send_queued(struct tcp_connection *connection);
void tcp_tell(struct tcp_connection *connection, enum connection_event event, struct fetch *fetch);
void tcp_fail(struct tcp_connection *connection, const char *failure);
