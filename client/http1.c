/* HTTP/1.1 over TLS over TCP. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "client/connection.h"
#include "client/response.h"
#include "common/process.h"
#include "common/require.h"
#include "common/stream.h"

struct http1_connection {
    struct stream stream;
    struct connection base;
    struct tls_connection *tls;
    enum {
        CONNECTING,
        SHAKING_HANDS,
        EXCHANGING,
        CLOSED
    } state;
    bool in_turn;
    char request[320];
    size_t request_size, request_sent;
    struct response response;
    bool response_begun;
};

static struct http1_connection *whole(struct connection *base) {
    return (void *)((char *)base - offsetof(struct http1_connection, base));
}

static void read_clock(struct http1_connection *connection) {
    lag_update(&connection->stream.clock);
    connection->base.clock = connection->stream.clock;
}

static void tell(struct http1_connection *connection, enum connection_event event) {
    read_clock(connection);
    connection->base.settings.hear(&connection->base, event);
}

static const char *cause_of(int error) {
    switch (error) {
    case 0:
        return "closed";
    case ETIMEDOUT:
        return "timeout";
    case ECONNREFUSED:
        return "refused";
    case ECONNRESET:
    case EPIPE:
        return "reset";
    default:
        errx(EXIT_FAILURE, "cannot reach the server: %s", strerror(error));
    }
}

static enum tls_status complete_connect(struct http1_connection *connection) {
    struct stream *stream = &connection->stream;
    socklen_t size = sizeof stream->error;
    if (stream->error == 0) {
        require(getsockopt(stream->watcher.descriptor, SOL_SOCKET, SO_ERROR, &stream->error, &size),
                "read a socket's error");
    }
    if (stream->error != 0) {
        return TLS_CLOSED;
    }
    /* A SYN-ACK has no receive timestamp, but TCP has timed it. */
    connection->base.round_trip = stream_info(stream).tcpi_rtt * MICROSECOND;
    lag_note_arrival(&stream->clock, stream->clock.now + connection->base.round_trip);
    connection->base.tcp = stream_setup(stream);
    connection->state = SHAKING_HANDS;
    tell(connection, CONNECTED);
    return TLS_DONE;
}

static enum tls_status shake_hands(struct http1_connection *connection) {
    enum tls_status status = tls_handshake(connection->tls);
    if (status != TLS_DONE) {
        return status;
    }
    struct connection *base = &connection->base;
    base->facts = tls_describe(connection->tls);
    base->handshake_bytes_up = connection->stream.bytes_sent;
    base->handshake_bytes_down = connection->stream.bytes_received;
    if (base->facts.early_data_accepted) {
        connection->request_sent = connection->request_size;
    }
    connection->state = EXCHANGING;
    tell(connection, HANDSHAKE_DONE);
    stream_flush(&connection->stream);
    return TLS_DONE;
}

static enum tls_status send_request(struct http1_connection *connection) {
    size_t sent = 0;
    enum tls_status status =
        tls_send(connection->tls, connection->request + connection->request_sent,
                 connection->request_size - connection->request_sent, &sent);
    connection->request_sent += sent;
    return status;
}

static enum tls_status receive_response(struct http1_connection *connection) {
    static char plaintext[16384];
    size_t size = 0;
    enum tls_status status = tls_receive(connection->tls, plaintext, sizeof plaintext, &size);
    if (size == 0 && (status != TLS_CLOSED || connection->stream.error != 0)) {
        return status;
    }
    if (size > 0 && !connection->response_begun) {
        connection->response_begun = true;
        tell(connection, FIRST_BYTE);
    }
    const char *fault = response_feed(&connection->response, plaintext, size);
    if (fault != NULL) {
        errx(EXIT_FAILURE, "%s", fault);
    }
    if (connection->response.complete && connection->state != CLOSED) {
        tell(connection, RESPONSE_DONE);
    }
    return status;
}

static enum tls_status step(struct http1_connection *connection) {
    if (connection->state != EXCHANGING) {
        return (connection->state == CONNECTING ? complete_connect : shake_hands)(connection);
    }
    bool is_sending = connection->request_sent < connection->request_size;
    return (is_sending ? send_request : receive_response)(connection);
}

static void destroy(struct http1_connection *connection) {
    stream_close(&connection->stream, process_is_managed());
    tls_connection_free(connection->tls);
    free(connection);
}

static void take_turn(struct watcher *watcher) {
    struct http1_connection *connection = (struct http1_connection *)watcher;
    connection->in_turn = true;
    stream_begin_turn(&connection->stream);
    enum tls_status status = TLS_DONE;
    while (status == TLS_DONE && connection->state != CLOSED) {
        status = step(connection);
    }
    if (status == TLS_FAILED) {
        errx(EXIT_FAILURE, "TLS failed: %s", tls_error());
    }
    if (status == TLS_CLOSED && connection->state != CLOSED) {
        connection->base.failure = cause_of(connection->stream.error);
        tell(connection, FAILED);
    }
    connection->in_turn = false;
    if (connection->state == CLOSED) {
        destroy(connection);
    } else {
        stream_end_turn(&connection->stream, status == TLS_WANT_WRITE);
    }
}

static struct connection *http1_create(const struct connection_settings *settings) {
    struct http1_connection *connection = require_memory(calloc(1, sizeof *connection));
    struct lane *lane = &lanes[lane_number(settings->source.sin_addr)];
    int socket = stream_socket();
    require(bind(socket, &settings->source, sizeof settings->source), "bind to a lane");
    stream_open(&connection->stream, socket, lane, CLIENT, take_turn);
    connection->base = (struct connection){.protocol = &http1, .settings = *settings};
    connection->tls =
        tls_connection_new(settings->profile->config, stream_transport(&connection->stream));
    if (connection->tls == NULL) {
        errx(EXIT_FAILURE, "%s", tls_error());
    }
    return &connection->base;
}

static void http1_request(struct connection *base, long size) {
    struct http1_connection *connection = whole(base);
    const struct tls_settings *settings = &base->settings.profile->settings;
    connection->request_size =
        snprintf(connection->request, sizeof connection->request,
                 "GET /bytes/%ld HTTP/1.1\r\nHost: %.253s\r\n\r\n", size, settings->host);
    connection->request_sent = 0;
    connection->response_begun = false;
    response_expect(&connection->response, size);
    bool resumes = connection->state == CONNECTING && !base->settings.fetches_ticket;
    if (resumes && strcmp(settings->resumption, "0rtt") == 0) {
        tls_offer_early_data(connection->tls, connection->request, connection->request_size);
    }
}

static int64_t http1_open(struct connection *base) {
    struct stream *stream = &whole(base)->stream;
    lag_start_clock(&stream->clock);
    int64_t started_at = stream->clock.now;
    stream_connect(stream, &base->settings.destination);
    stream_end_turn(stream, true);
    return started_at;
}

static void http1_finish(struct connection *base) {
    struct stream *stream = &whole(base)->stream;
    base->clock = stream->clock;
    base->retransmissions = stream_info(stream).tcpi_total_retrans;
    stream_flush(stream);
}

static void http1_close(struct connection *base) {
    struct http1_connection *connection = whole(base);
    connection->state = CLOSED;
    if (!connection->in_turn) {
        destroy(connection);
    }
}

const struct protocol http1 = {http1_create, http1_request, http1_open, http1_finish, http1_close};
