#include "quic/handshake.h"

#include "common/require.h"
#include "quic/protection.h"

#pragma GCC diagnostic ignored "-Wunused-parameter" /* the library fixes the callbacks' types */

static const ngtcp2_encryption_level levels[] = {
    [TLS_INITIAL] = NGTCP2_ENCRYPTION_LEVEL_INITIAL,
    [TLS_HANDSHAKE] = NGTCP2_ENCRYPTION_LEVEL_HANDSHAKE,
    [TLS_APPLICATION] = NGTCP2_ENCRYPTION_LEVEL_1RTT,
};

static bool send_message(struct tls_quic *tls, enum tls_level level, const uint8_t *message,
                         size_t size) {
    struct session *session = (struct session *)tls;
    session->is_sending_hello |= level == TLS_INITIAL;
    return ngtcp2_conn_submit_crypto_data(session->quic, levels[level], message, size) == 0;
}

static bool offer_parameters(struct session *session) {
    uint8_t data[256];
    ngtcp2_ssize size = ngtcp2_conn_encode_local_transport_params(session->quic, data, sizeof data);
    return size >= 0 && tls_quic_set_parameters(&session->tls, data, size);
}

static bool take_parameters(struct session *session) {
    size_t size;
    const uint8_t *data = tls_quic_peer_parameters(&session->tls, &size);
    if (data == NULL ||
        ngtcp2_conn_decode_and_set_remote_transport_params(session->quic, data, size) != 0) {
        session_fail(session, "the peer's transport parameters are not valid");
        return false;
    }
    return true;
}

/* The peer's transport parameters are known to a server once TLS derives the server's handshake
 * secret, and to a client once TLS derives the server's application secret. */
static bool use_secret(struct tls_quic *tls, enum tls_level level, bool is_servers,
                       const uint8_t *secret, size_t size) {
    struct session *session = (struct session *)tls;
    bool is_server = session->profile->settings.is_server;
    bool exchanges = is_servers && level == (is_server ? TLS_HANDSHAKE : TLS_APPLICATION);
    return (!exchanges || take_parameters(session)) &&
           protection_use_secret(session->quic, levels[level], is_servers == is_server, secret,
                                 size) &&
           (!exchanges || !is_server || offer_parameters(session));
}

static int advance(struct session *session, enum tls_level level, const uint8_t *data,
                   size_t size) {
    if (!tls_quic_receive(&session->tls, level, data, size)) {
        ngtcp2_ccerr_set_tls_alert(&session->farewell, session->tls.alert, NULL, 0);
        session_fail(session, "TLS: %s", tls_error());
        return NGTCP2_ERR_CRYPTO;
    }
    if (session->tls.is_established) {
        ngtcp2_conn_tls_handshake_completed(session->quic);
    }
    return 0;
}

static int send_hello(ngtcp2_conn *quic, void *session) {
    protection_use_initial_keys(quic, ngtcp2_conn_get_dcid(quic));
    return offer_parameters(session) ? advance(session, TLS_INITIAL, NULL, 0)
                                     : NGTCP2_ERR_CALLBACK_FAILURE;
}

static int follow_retry(ngtcp2_conn *quic, const ngtcp2_pkt_hd *retry, void *owner) {
    struct session *session = owner;
    /* The ClientHello is sent again after a Retry. Do not count that as a retransmission. */
    session->resends = (struct resends){.count = session->resends.count};
    protection_use_initial_keys(quic, &retry->scid);
    return 0;
}

static int expect_hello(ngtcp2_conn *quic, const ngtcp2_cid *id, void *session) {
    protection_use_initial_keys(quic, id);
    return 0;
}

static int receive_message(ngtcp2_conn *quic, ngtcp2_encryption_level level, uint64_t offset,
                           const uint8_t *data, size_t size, void *session) {
    enum tls_level own = TLS_INITIAL;
    while (own < TLS_APPLICATION && levels[own] != level) {
        own++;
    }
    return advance(session, own, data, size);
}

void handshake_set_callbacks(ngtcp2_callbacks *callbacks) {
    protection_set_callbacks(callbacks);
    callbacks->client_initial = send_hello;
    callbacks->recv_retry = follow_retry;
    callbacks->recv_client_initial = expect_hello;
    callbacks->recv_crypto_data = receive_message;
}

void handshake_begin(struct session *session) {
    protection_begin(session->quic, session->profile->settings.cipher);
    session->tls = (struct tls_quic){.send = send_message, .use_secret = use_secret};
    if (!tls_quic_open(&session->tls, session->profile->config)) {
        errx(EXIT_FAILURE, "%s", tls_error());
    }
}
