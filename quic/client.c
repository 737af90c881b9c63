/* HTTP/3 as one of the client's protocols. */
#include <errno.h>
#include <string.h>

#include "common/require.h"
#include "quic/endpoint.h"
#include "quic/requester.h"

struct http3_connection {
    struct connection base;
    struct requester requester;
    struct endpoint endpoint;
    bool is_established, has_failed;
};

#define WHOLE(pointer, member)                                                                     \
    ((struct http3_connection *)((char *)(pointer) - offsetof(struct http3_connection, member)))

static void tell(struct http3_connection *connection, enum connection_event event,
                 struct fetch *fetch) {
    if (!connection->has_failed) {
        connection->has_failed = event == FAILED;
        lag_update(connection->endpoint.clock);
        connection->base.settings.hear(&connection->base, event, fetch);
    }
}

static void hear_response(struct requester *requester, enum connection_event event,
                          struct fetch *fetch) {
    struct http3_connection *connection = WHOLE(requester, requester);
    if (event == FAILED) {
        connection->base.failure = "reset";
    }
    tell(connection, event, fetch);
}

static void note_handshake(struct http3_connection *connection) {
    struct connection *base = &connection->base;
    struct session *session = &connection->requester.session;
    bool was_retried = ngtcp2_conn_after_retry(session->quic);
    if (was_retried != base->settings.profile->quic.retry) {
        errx(EXIT_FAILURE, "asked for a handshake %s QUIC's Retry, but got one %s",
             was_retried ? "without" : "with", was_retried ? "with it" : "without");
    }
    ngtcp2_conn_info info;
    ngtcp2_conn_get_conn_info(session->quic, &info);
    base->round_trip = info.min_rtt == UINT64_MAX ? 0 : info.min_rtt;
    base->facts = tls_describe(session->tls.connection);
    base->handshake_bytes_up = session->tls.bytes_sent;
    base->handshake_bytes_down = session->tls.bytes_received;
    base->quic.size = session->bytes_received;
    base->quic.allowance = was_retried ? 0 : AMPLIFICATION_LIMIT * session->hello_bytes;
    connection->is_established = true;
    tell(connection, HANDSHAKE_DONE, NULL);
}

static void look(struct endpoint *endpoint) {
    struct http3_connection *connection = WHOLE(endpoint, endpoint);
    if (!connection->is_established && endpoint->session->http != NULL) {
        note_handshake(connection);
    }
    requester_submit(&connection->requester);
}

static void end(struct endpoint *endpoint) {
    struct http3_connection *connection = WHOLE(endpoint, endpoint);
    const struct session *session = endpoint->session;
    if (session->state == SESSION_FAILED) {
        endpoint_close(endpoint);
        errx(EXIT_FAILURE, "HTTP/3 failed: %s", session->error);
    }
    if (endpoint->error == ECONNREFUSED) {
        connection->base.failure = connection->is_established ? "reset" : "refused";
    } else if (endpoint->error != 0) {
        errx(EXIT_FAILURE, "cannot reach the server: %s", strerror(endpoint->error));
    } else {
        connection->base.failure = session->state == SESSION_IDLE ? "timeout" : "closed";
    }
    tell(connection, FAILED, NULL);
}

static struct connection *http3_create(const struct connection_settings *settings) {
    session_check_profile(settings->profile);
    struct http3_connection *connection = require_memory(malloc(sizeof *connection));
    *connection = (struct http3_connection){
        .base = {.protocol = protocol_of(settings->profile), .settings = *settings},
        .requester = {.session.profile = settings->profile, .hear = hear_response},
        .endpoint = {.session = &connection->requester.session,
                     .clock = settings->clock,
                     .look = look,
                     .end = end},
    };
    requester_begin(&connection->requester);
    endpoint_open(&connection->endpoint, udp_connected(&settings->source, &settings->destination));
    return &connection->base;
}

static void http3_request(struct connection *base, struct fetch *fetch) {
    struct http3_connection *connection = WHOLE(base, base);
    requester_add(&connection->requester, fetch);
    if (connection->is_established) {
        endpoint_act(&connection->endpoint);
    }
}

static void http3_open(struct connection *base) {
    struct endpoint *endpoint = &WHOLE(base, base)->endpoint;
    session_connect(endpoint->session, endpoint_now(endpoint));
    endpoint_act(endpoint);
}

static uint32_t http3_close(struct connection *base) {
    struct http3_connection *connection = WHOLE(base, base);
    uint32_t resent = connection->requester.session.resends.count;
    endpoint_close(&connection->endpoint);
    requester_free(&connection->requester);
    free(connection);
    return resent;
}

const struct protocol http3 = {"h3", true, http3_create, http3_request, http3_open, http3_close};
