/* A TCP socket for TLS to run on. It packs each flight into full segments, and counts the bytes. */
#pragma once

#include <netinet/tcp.h>

#include "common/lane.h"
#include "common/transport.h"

struct stream {
    struct watcher watcher;
    struct lag_clock *clock;
    int64_t connect_called_at;
    int error; /* errno of the first call that failed */
    long bytes_sent;
    long bytes_received; /* that TLS has taken */
    bool corked;
    bool has_read; /* in this turn */

    /* Read ahead, since TLS libraries ask for each record's header by itself. */
    char *input;
    size_t input_start;
    size_t input_end;
};

/* A non-blocking socket, for a stream or to accept them. */
int stream_socket(const union address *local);

void stream_open(struct stream *stream, int socket, struct lag_clock *clock,
                 void (*ready)(struct watcher *watcher));
struct transport stream_transport(struct stream *stream);
void stream_connect(struct stream *stream, const union address *address);
/* An abort leaves nothing in the kernel to be sent again. */
void stream_close(struct stream *stream, bool abort);

void stream_begin_turn(struct stream *stream);
/* Sends the last, short segment of a flight. */
void stream_flush(struct stream *stream);
/* Flushes, and waits until the socket can be written or else read. */
void stream_end_turn(struct stream *stream, bool wants_to_write);

bool stream_has_input(const struct stream *stream);
struct tcp_info stream_info(const struct stream *stream);
struct tcp_setup stream_setup(const struct stream *stream);
