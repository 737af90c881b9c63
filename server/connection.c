#include "server/connection.h"

#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <unistd.h>

#include "common/process.h"
#include "common/require.h"
#include "common/stream.h"
#include "server/request.h"

#define LARGEST_SEND (4 << 20)

struct connection {
    struct stream stream;
    struct lane *lane;
    uint32_t sample; /* that held the lane when this connection was accepted */
    struct tls_connection *tls;
    int64_t handshake_cpu; /* 0 until the handshake is done */
    char input[512];
    size_t input_size;
    struct request request;
    struct answer answer;
    size_t answer_sent;
    LIST_ENTRY(connection) list;
};

static LIST_HEAD(, connection) connections = LIST_HEAD_INITIALIZER(connections);

static void report(const struct connection *connection) {
    struct server_report *report = &connection->lane->server;
    int64_t cpu = connection->stream.clock.cpu;
    report->retransmissions += stream_info(&connection->stream).tcpi_total_retrans;
    report->cpu += cpu;
    /* A client that wants only the handshake leaves before its last flight has arrived. */
    report->handshake_cpu = report->handshake_cpu ?: connection->handshake_cpu ?: cpu;
}

static void hang_up(struct connection *connection, bool abort) {
    report(connection);
    stream_close(&connection->stream, abort);
    connection->lane->server_connections--;
    tls_connection_free(connection->tls);
    LIST_REMOVE(connection, list);
    free(connection);
}

static enum tls_status shake_hands(struct connection *connection) {
    enum tls_status status = tls_handshake(connection->tls);
    if (status == TLS_DONE) {
        lag_update(&connection->stream.clock);
        connection->handshake_cpu = MAX(connection->stream.clock.cpu, 1);
    }
    return status;
}

static enum tls_status read_request(struct connection *connection) {
    char *input = connection->input;
    if (connection->input_size == 0) {
        return tls_receive(connection->tls, input, sizeof connection->input,
                           &connection->input_size);
    }
    size_t taken =
        request_feed(&connection->request, input, connection->input_size, &connection->answer);
    connection->input_size -= taken;
    memmove(input, input + taken, connection->input_size);
    return TLS_DONE;
}

/* Header and body go to TLS as one buffer, so that they share a record. */
static enum tls_status send_answer(struct connection *connection) {
    static char buffer[HEADER_CAPACITY + LARGEST_SEND];
    struct answer *answer = &connection->answer;
    size_t header_sent = MIN(connection->answer_sent, answer->header_size);
    size_t header_left = answer->header_size - header_sent;
    size_t left = answer->header_size + answer->body_size - connection->answer_sent;
    char *start =
        memcpy(buffer + HEADER_CAPACITY - header_left, answer->header + header_sent, header_left);

    size_t sent = 0;
    enum tls_status status = tls_send(connection->tls, start, MIN(left, LARGEST_SEND), &sent);
    connection->answer_sent += sent;
    if (sent < left) {
        return status;
    }
    if (answer->closes) {
        tls_shutdown(connection->tls);
        return TLS_CLOSED;
    }
    answer->header_size = connection->answer_sent = 0;
    return status;
}

static enum tls_status step(struct connection *connection) {
    if (connection->handshake_cpu == 0) {
        return shake_hands(connection);
    }
    return connection->answer.header_size == 0 ? read_request(connection) : send_answer(connection);
}

static void take_turn(struct watcher *watcher) {
    struct connection *connection = (struct connection *)watcher;
    struct stream *stream = &connection->stream;
    stream_begin_turn(stream);

    enum tls_status status;
    do {
        status = step(connection);
    } while (status == TLS_DONE);
    stream_end_turn(stream, status == TLS_WANT_WRITE);

    if (status == TLS_FAILED) {
        warnx("TLS failed: %s", tls_error());
        if (process_is_managed()) {
            exit(EXIT_FAILURE);
        }
    }
    if (status == TLS_FAILED || status == TLS_CLOSED) {
        hang_up(connection, false);
    }
}

static bool is_left_over(const struct connection *connection) {
    uint32_t sample = connection->lane->sample;
    return process_is_managed() && (sample == NO_SAMPLE || sample != connection->sample);
}

void connection_serve(int socket, const struct profile *profile, struct sockaddr_in peer) {
    struct connection *connection = require_memory(calloc(1, sizeof *connection));
    struct stream *stream = &connection->stream;
    struct lane *lane = connection->lane = &lanes[lane_number(peer.sin_addr)];
    stream_open(stream, socket, lane, SERVER, take_turn);
    /* Counted first, so that the client cannot give the lane to another sample meanwhile. */
    lane->server_connections++;
    connection->sample = lane->sample;
    if (is_left_over(connection) || stream_info(stream).tcpi_state == TCP_CLOSE) {
        lane->server_connections--;
        stream_close(stream, true);
        free(connection);
        return;
    }
    lane->server.tcp = stream_setup(stream);
    connection->tls = tls_connection_new(profile->config, stream_transport(stream));
    if (connection->tls == NULL) {
        errx(EXIT_FAILURE, "%s", tls_error());
    }
    request_begin(&connection->request);
    LIST_INSERT_HEAD(&connections, connection, list);
    /* The hello is often there already, if the ACK before it was lost or this program was late. */
    take_turn(&stream->watcher);
}

void connections_abort_finished(void) {
    for (struct connection *each = LIST_FIRST(&connections), *next; each != NULL; each = next) {
        next = LIST_NEXT(each, list);
        if (is_left_over(each)) {
            hang_up(each, true);
        }
    }
}
