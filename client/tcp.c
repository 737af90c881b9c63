#include "client/tcp.h"

#include <errno.h>
#include <string.h>

#include "common/process.h"
#include "common/require.h"

void tcp_tell(struct tcp_connection *connection, enum connection_event event, struct fetch *fetch) {
    if (connection->state != ENDED) {
        lag_update(connection->stream.clock);
        connection->base.settings.hear(&connection->base, event, fetch);
    }
}

void tcp_fail(struct tcp_connection *connection, const char *failure) {
    connection->base.failure = failure;
    tcp_tell(connection, FAILED, NULL);
    connection->state = ENDED;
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

void tcp_queue(struct tcp_connection *connection, const void *data, size_t size) {
    connection->output =
        require_memory(realloc(connection->output, connection->output_size + size));
    memcpy(connection->output + connection->output_size, data, size);
    connection->output_size += size;
}

static void dequeue(struct tcp_connection *connection, size_t size) {
    connection->output_size -= size;
    memmove(connection->output, connection->output + size, connection->output_size);
}

/* TLS gets a copy, since more may be queued during the handshake. */
static void offer_early_data(struct tcp_connection *connection) {
    size_t size = connection->early_size = connection->output_size;
    connection->early_data = memcpy(require_memory(malloc(size)), connection->output, size);
    tls_offer_early_data(connection->tls, connection->early_data, size);
}

static enum tls_status complete_connect(struct tcp_connection *connection) {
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
    lag_note_arrival(stream->clock, stream->connect_called_at + connection->base.round_trip);
    connection->base.tcp = stream_setup(stream);
    connection->state = SHAKING_HANDS;
    tcp_tell(connection, CONNECTED, NULL);
    if (sends_early_data(&connection->base.settings)) {
        offer_early_data(connection);
    }
    return TLS_DONE;
}

static enum tls_status shake_hands(struct tcp_connection *connection) {
    enum tls_status status = tls_handshake(connection->tls);
    if (status != TLS_DONE) {
        return status;
    }
    struct connection *base = &connection->base;
    base->facts = tls_describe(connection->tls);
    base->handshake_bytes_up = connection->stream.bytes_sent;
    base->handshake_bytes_down = connection->stream.bytes_received;
    if (base->facts.early_data_accepted) {
        dequeue(connection, connection->early_size);
    }
    connection->state = EXCHANGING;
    tcp_tell(connection, HANDSHAKE_DONE, NULL);
    stream_flush(&connection->stream);
    return TLS_DONE;
}

static enum tls_status send_output(struct tcp_connection *connection) {
    size_t sent = 0;
    enum tls_status status =
        tls_send(connection->tls, connection->output, connection->output_size, &sent);
    dequeue(connection, sent);
    return status;
}

static enum tls_status receive_input(struct tcp_connection *connection) {
    static char plaintext[16384];
    size_t size = 0;
    enum tls_status status = tls_receive(connection->tls, plaintext, sizeof plaintext, &size);
    if (size > 0 || (status == TLS_CLOSED && connection->stream.error == 0)) {
        connection->read(connection, plaintext, size);
    }
    return status;
}

static enum tls_status step(struct tcp_connection *connection) {
    if (connection->state != EXCHANGING) {
        return (connection->state == CONNECTING ? complete_connect : shake_hands)(connection);
    }
    return (connection->output_size > 0 ? send_output : receive_input)(connection);
}

static void take_turn(struct watcher *watcher) {
    struct tcp_connection *connection =
        (void *)((char *)watcher - offsetof(struct tcp_connection, stream));
    connection->in_turn = true;
    stream_begin_turn(&connection->stream);
    enum tls_status status = TLS_DONE;
    while (status == TLS_DONE && connection->state != ENDED) {
        status = step(connection);
    }
    if (status == TLS_FAILED) {
        errx(EXIT_FAILURE, "TLS failed: %s", tls_error());
    }
    if (status == TLS_CLOSED) {
        tcp_fail(connection, cause_of(connection->stream.error));
    }
    connection->in_turn = false;
    if (connection->state == ENDED) {
        loop_watch(watcher, 0);
    } else {
        stream_end_turn(&connection->stream, status == TLS_WANT_WRITE);
    }
}

void tcp_send_queued(struct tcp_connection *connection) {
    if (connection->state == EXCHANGING && !connection->in_turn && connection->output_size > 0) {
        /* After a failure, the connection's own turn tries again and reports it. */
        stream_end_turn(&connection->stream, send_output(connection) != TLS_DONE);
    }
}

void *tcp_create(size_t size, const struct connection_settings *settings, tcp_reader *read) {
    struct tcp_connection *connection = require_memory(calloc(1, size));
    int socket = stream_socket(&settings->source);
    require(bind(socket, &settings->source.any, sizeof settings->source), "bind to a lane");
    stream_open(&connection->stream, socket, settings->clock, take_turn);
    connection->base =
        (struct connection){.protocol = protocol_of(settings->profile), .settings = *settings};
    connection->read = read;
    connection->tls =
        tls_connection_new(settings->profile->config, stream_transport(&connection->stream));
    if (connection->tls == NULL) {
        errx(EXIT_FAILURE, "%s", tls_error());
    }
    return connection;
}

void tcp_open(struct connection *base) {
    struct stream *stream = &((struct tcp_connection *)base)->stream;
    stream_connect(stream, &base->settings.destination);
    stream_end_turn(stream, true);
}

uint32_t tcp_close(struct connection *base) {
    struct tcp_connection *connection = (struct tcp_connection *)base;
    uint32_t retransmissions = stream_info(&connection->stream).tcpi_total_retrans;
    stream_close(&connection->stream, process_is_managed());
    tls_connection_free(connection->tls);
    free(connection->output);
    free(connection->early_data);
    free(connection);
    return retransmissions;
}
