#include "quic/session.h"

#include <inttypes.h>
#include <openssl/rand.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "common/require.h"
#include "quic/handshake.h"
#include "quic/streams.h"

#pragma GCC diagnostic ignored "-Wunused-parameter" /* the library fixes the callbacks' types */

#define INITIAL_RTT (333 * MILLISECOND) /* RFC 9002. A lost first flight is resent after 1 s. */
#define FLOW_WINDOW (6 << 20)           /* as large as the default receive buffer of TCP */
#define CONTROL_STREAMS 3

/* Each socket is connected to one peer, so ngtcp2 is shown one path that never changes. */
static struct sockaddr_in nowhere = {.sin_family = AF_INET};
static const ngtcp2_path path = {.local = {(struct sockaddr *)&nowhere, sizeof nowhere},
                                 .remote = {(struct sockaddr *)&nowhere, sizeof nowhere}};

ngtcp2_cid random_id(size_t size) {
    ngtcp2_cid id = {.datalen = size};
    RAND_bytes(id.data, size);
    return id;
}

static void fill_random(uint8_t *data, size_t size, const ngtcp2_rand_ctx *context) {
    RAND_bytes(data, size);
}

static int make_id(ngtcp2_conn *quic, ngtcp2_cid *id, uint8_t *token, size_t size, void *session) {
    *id = random_id(size);
    RAND_bytes(token, NGTCP2_STATELESS_RESET_TOKENLEN);
    return 0;
}

static int make_challenge(ngtcp2_conn *quic, uint8_t *data, void *session) {
    RAND_bytes(data, NGTCP2_PATH_CHALLENGE_DATALEN);
    return 0;
}

static ngtcp2_cc_algo congestion_control(const char *name) {
    if (strcmp(name, "cubic") == 0) {
        return NGTCP2_CC_ALGO_CUBIC;
    }
    if (strcmp(name, "reno") == 0) {
        return NGTCP2_CC_ALGO_RENO;
    }
    if (strcmp(name, "bbr") != 0) {
        errx(EXIT_USAGE, "QUIC's congestion control is cubic, reno or bbr, not %s", name);
    }
    return NGTCP2_CC_ALGO_BBR;
}

void session_check_profile(const struct profile *profile) {
    long size = profile->quic.initial_datagram;
    congestion_control(profile->quic.congestion);
    if (size < SMALLEST_DATAGRAM || size > LARGEST_DATAGRAM) {
        errx(EXIT_USAGE, "the initial datagram is %ld bytes, and must be %d to %d", size,
             SMALLEST_DATAGRAM, LARGEST_DATAGRAM);
    }
    if (profile->settings.record_size != 0 || strcmp(profile->settings.resumption, "0rtt") == 0) {
        errx(EXIT_USAGE, "h3 has no record size, and no 0-RTT");
    }
}

struct setup {
    ngtcp2_callbacks callbacks;
    ngtcp2_settings settings;
    ngtcp2_transport_params parameters;
};

static struct setup usual_setup(const struct session *session, int64_t now) {
    struct setup setup = {.callbacks = {.rand = fill_random,
                                        .get_new_connection_id = make_id,
                                        .get_path_challenge_data = make_challenge}};
    handshake_set_callbacks(&setup.callbacks);
    streams_set_callbacks(&setup.callbacks);

    ngtcp2_settings *settings = &setup.settings;
    ngtcp2_settings_default(settings);
    settings->initial_ts = now;
    settings->initial_rtt = INITIAL_RTT;
    settings->cc_algo = congestion_control(session->profile->quic.congestion);
    /* Take the MTU from the route, as TCP does, and send no path MTU probes. */
    settings->max_tx_udp_payload_size = session->datagram_size;
    settings->no_tx_udp_payload_size_shaping = settings->no_pmtud = true;

    ngtcp2_transport_params *parameters = &setup.parameters;
    ngtcp2_transport_params_default(parameters);
    parameters->initial_max_data = parameters->initial_max_stream_data_uni = FLOW_WINDOW;
    parameters->initial_max_stream_data_bidi_local = FLOW_WINDOW;
    parameters->initial_max_stream_data_bidi_remote = FLOW_WINDOW;
    parameters->initial_max_streams_uni = CONTROL_STREAMS;
    parameters->max_udp_payload_size = LARGEST_DATAGRAM;
    parameters->max_idle_timeout = session->idle_timeout;
    return setup;
}

static void begin(struct session *session, int result) {
    if (result != 0) {
        errx(EXIT_FAILURE, "cannot open a QUIC connection: %s", ngtcp2_strerror(result));
    }
    ngtcp2_ccerr_set_application_error(&session->farewell, NGHTTP3_H3_NO_ERROR, NULL, 0);
    handshake_begin(session);
}

void session_connect(struct session *session, int64_t now) {
    struct setup setup = usual_setup(session, now);
    /* Like Chromium's, our client has an empty connection ID. */
    ngtcp2_cid server = random_id(SERVER_ID_SIZE), own = {0};
    begin(session, ngtcp2_conn_client_new(&session->quic, &server, &own, &path, NGTCP2_PROTO_VER_V1,
                                          &setup.callbacks, &setup.settings, &setup.parameters,
                                          NULL, session));
}

void session_accept(struct session *session, const ngtcp2_pkt_hd *initial,
                    const ngtcp2_cid *original_id, int64_t now) {
    struct setup setup = usual_setup(session, now);
    setup.parameters.initial_max_streams_bidi = MOST_REQUESTS;
    setup.parameters.disable_active_migration = true;
    setup.parameters.original_dcid = original_id ? *original_id : initial->dcid;
    setup.parameters.original_dcid_present = true;
    if (original_id != NULL) {
        setup.parameters.retry_scid = initial->dcid;
        setup.parameters.retry_scid_present = true;
        /* The token proves the client's address, which lifts the amplification limit. */
        setup.settings.token = initial->token;
        setup.settings.tokenlen = initial->tokenlen;
        setup.settings.token_type = NGTCP2_TOKEN_TYPE_RETRY;
    }
    ngtcp2_cid own = random_id(SERVER_ID_SIZE);
    begin(session, ngtcp2_conn_server_new(&session->quic, &initial->scid, &own, &path,
                                          initial->version, &setup.callbacks, &setup.settings,
                                          &setup.parameters, NULL, session));
}

void session_free(struct session *session) {
    nghttp3_conn_del(session->http);
    ngtcp2_conn_del(session->quic);
    tls_connection_free(session->tls.connection);
}

int session_fail(struct session *session, const char *format, ...) {
    if (session->state == SESSION_OPEN) {
        session->state = SESSION_FAILED;
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(session->error, sizeof session->error, format, arguments);
        va_end(arguments);
    }
    return NGTCP2_ERR_CALLBACK_FAILURE;
}

static void note_peer_close(struct session *session) {
    const ngtcp2_ccerr *close = ngtcp2_conn_get_ccerr(session->quic);
    bool is_transport = close->type == NGTCP2_CCERR_TYPE_TRANSPORT;
    uint64_t code = close->error_code;
    if (is_transport && (code & ~UINT64_C(0xff)) == NGTCP2_CRYPTO_ERROR) {
        session_fail(session, "the peer sent TLS alert %d", (uint8_t)code);
    } else if (is_transport && code != NGTCP2_NO_ERROR && code != NGTCP2_APPLICATION_ERROR &&
               code != NGTCP2_CONNECTION_REFUSED) {
        session_fail(session, "the peer closed with QUIC error 0x%" PRIx64, code);
    } else {
        session->state = SESSION_CLOSED;
    }
}

static void check(struct session *session, ngtcp2_ssize result) {
    /* NGTCP2_ERR_RETRY means that the start of the ClientHello has not arrived. ngtcp2 keeps the
     * later part, so the server waits for the start and sends no Retry. */
    if (result >= 0 || result == NGTCP2_ERR_RETRY || session->state != SESSION_OPEN) {
        return;
    }
    if (result == NGTCP2_ERR_DRAINING) {
        note_peer_close(session);
    } else if (result == NGTCP2_ERR_IDLE_CLOSE || result == NGTCP2_ERR_DROP_CONN) {
        session->state = SESSION_IDLE;
    } else {
        ngtcp2_ccerr_set_liberr(&session->farewell, result, NULL, 0);
        session_fail(session, "ngtcp2: %s", ngtcp2_strerror(result));
    }
}

void session_receive(struct session *session, const uint8_t *datagram, size_t size, int64_t now) {
    session->bytes_received += size;
    check(session, ngtcp2_conn_read_pkt(session->quic, &path, NULL, datagram, size, now));
}

int64_t session_deadline(const struct session *session) {
    return MIN(ngtcp2_conn_get_expiry(session->quic), (uint64_t)INT64_MAX);
}

void session_expire(struct session *session, int64_t now) {
    check(session, ngtcp2_conn_handle_expiry(session->quic, now));
}

static size_t handshake_datagram_size(const struct session *session) {
    const struct profile *profile = session->profile;
    return profile->settings.is_server ? SMALLEST_DATAGRAM : profile->quic.initial_datagram;
}

size_t session_write(struct session *session, uint8_t *datagram, int64_t now) {
    bool is_early = session->http == NULL;
    size_t capacity = is_early ? handshake_datagram_size(session) : session->datagram_size;
    resends_begin_datagram(&session->resends);
    ngtcp2_ssize size = streams_write(session, datagram, capacity, now);
    resends_end_datagram();
    check(session, size);
    if (size <= 0) {
        session->hello_bytes =
            session->is_sending_hello ? session->bytes_sent : session->hello_bytes;
        session->is_sending_hello = false;
        return 0;
    }
    /* ngtcp2 pads only to 1200 bytes, so pad to `initial_datagram` here. The peer ignores zeros
     * after a long-header packet, which states its own length. */
    if (is_early && size >= SMALLEST_DATAGRAM) {
        memset(datagram + size, 0, capacity - size);
        size = capacity;
    }
    session->bytes_sent += size;
    return size;
}

size_t session_write_close(struct session *session, uint8_t *datagram, int64_t now) {
    if (session->state == SESSION_CLOSED || session->state == SESSION_IDLE) {
        return 0;
    }
    ngtcp2_ssize size = ngtcp2_conn_write_connection_close(
        session->quic, NULL, NULL, datagram, SMALLEST_DATAGRAM, &session->farewell, now);
    return MAX(size, 0);
}
