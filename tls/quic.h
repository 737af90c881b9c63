/* TLS for QUIC (RFC 9001): handshake messages without records, and the secrets for packet keys.
 * Only s2n-tls implements it. */
#pragma once

#include <stdint.h>

#include "tls/tls.h"

enum tls_level {
    TLS_INITIAL,
    TLS_HANDSHAKE,
    TLS_APPLICATION,
};

/* Embedded in the QUIC session. A callback that returns false fails the handshake. */
struct tls_quic {
    bool (*send)(struct tls_quic *tls, enum tls_level level, const uint8_t *message, size_t size);
    bool (*use_secret)(struct tls_quic *tls, enum tls_level level, bool is_servers,
                       const uint8_t *secret, size_t size);

    struct tls_connection *connection;
    bool is_established;
    long bytes_sent, bytes_received;
    uint8_t alert; /* for the peer, after a failure */
    enum tls_level expected_level;
    const uint8_t *input;
    size_t input_size;
};

/* Set `send` and `use_secret` first. Release `connection` with tls_connection_free(). */
MUST_CHECK bool tls_quic_open(struct tls_quic *tls, struct tls_config *config);
/* Feeds the peer's CRYPTO data to TLS. A client first calls it with no data, to send its hello. */
MUST_CHECK bool tls_quic_receive(struct tls_quic *tls, enum tls_level level, const uint8_t *data,
                                 size_t size);

/* QUIC's transport parameters. A server may set its own until it has its handshake keys. */
MUST_CHECK bool tls_quic_set_parameters(struct tls_quic *tls, const uint8_t *data, size_t size);
const uint8_t *tls_quic_peer_parameters(struct tls_quic *tls, size_t *size);
