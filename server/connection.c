#include "server/connection.h"

#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#include "common/require.h"
#include "common/stream.h"
#include "server/report.h"
#include "server/responder.h"

struct connection {
    struct stream stream;
    struct lag_clock clock;
    struct lane *lane;
    uint32_t sample; /* that held the lane when this connection was accepted */
    struct tls_connection *tls;
    int64_t handshake_cpu;
    char input[512];
    size_t input_size;
    const struct responder *responder; /* NULL until the handshake is done */
    void *session;
    LIST_ENTRY(connection) list;
};

static LIST_HEAD(, connection) connections = LIST_HEAD_INITIALIZER(connections);

static void hang_up(struct connection *connection, bool abort) {
    connection->lane->server.retransmissions += stream_info(&connection->stream).tcpi_total_retrans;
    report_cpu(connection->lane, connection->clock.cpu, connection->handshake_cpu);
    stream_close(&connection->stream, abort);
    connection->lane->server_connections--;
    tls_connection_free(connection->tls);
    if (connection->responder != NULL) {
        connection->responder->free(connection->session);
    }
    LIST_REMOVE(connection, list);
    free(connection);
}

static enum tls_status shake_hands(struct connection *connection) {
    enum tls_status status = tls_handshake(connection->tls);
    if (status != TLS_DONE) {
        return status;
    }
    lag_update(&connection->clock);
    connection->handshake_cpu = connection->clock.cpu;
    struct tls_facts facts = tls_describe(connection->tls);
    report_handshake(connection->lane, &facts, connection->stream.bytes_received,
                     connection->stream.bytes_sent);
    connection->responder = strcmp(facts.protocol, "h2") == 0 ? &http2_responder : &http1_responder;
    connection->session = connection->responder->create();
    return TLS_DONE;
}

static enum tls_status read_requests(struct connection *connection) {
    char *input = connection->input;
    if (connection->input_size == 0) {
        return tls_receive(connection->tls, input, sizeof connection->input,
                           &connection->input_size);
    }
    size_t taken = connection->responder->feed(connection->session, input, connection->input_size);
    connection->input_size -= taken;
    memmove(input, input + taken, connection->input_size);
    return TLS_DONE;
}

static enum tls_status send_answers(struct connection *connection, struct output output) {
    size_t sent = 0;
    enum tls_status status = tls_send(connection->tls, output.data, output.size, &sent);
    connection->responder->note_sent(connection->session, sent);
    return status;
}

static enum tls_status step(struct connection *connection) {
    if (connection->responder == NULL) {
        return shake_hands(connection);
    }
    struct output output = connection->responder->output(connection->session);
    if (output.size > 0) {
        return send_answers(connection, output);
    }
    if (connection->responder->is_over(connection->session)) {
        tls_shutdown(connection->tls);
        return TLS_CLOSED;
    }
    return read_requests(connection);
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
        report_failure(connection->lane, "TLS", tls_error());
    }
    if (status == TLS_FAILED || status == TLS_CLOSED) {
        hang_up(connection, false);
    }
}

void connection_serve(int socket, const struct profile *profile, union address peer) {
    struct connection *connection = require_memory(calloc(1, sizeof *connection));
    struct stream *stream = &connection->stream;
    struct lane *lane = connection->lane = &lanes[address_lane(&peer)];
    connection->clock = (struct lag_clock){.lane = &lane->lag, .end = SERVER};
    stream_open(stream, socket, &connection->clock, take_turn);
    /* Counted first, so that the client cannot give the lane to another sample meanwhile. */
    lane->server_connections++;
    connection->sample = lane->sample;
    if (sample_has_ended(lane, connection->sample) || stream_info(stream).tcpi_state == TCP_CLOSE) {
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
    LIST_INSERT_HEAD(&connections, connection, list);
    /* The hello is often there already, if the ACK before it was lost or this program was late.
     * A read that found nothing would count as late for the data of the lane's other connections.
     */
    if (stream_has_input(stream)) {
        take_turn(&stream->watcher);
    } else {
        stream_begin_turn(stream);
        stream_end_turn(stream, false);
    }
}

void connections_abort_finished(void) {
    for (struct connection *each = LIST_FIRST(&connections), *next; each != NULL; each = next) {
        next = LIST_NEXT(each, list);
        if (sample_has_ended(each->lane, each->sample)) {
            hang_up(each, true);
        }
    }
}
