/* One OpenSSL connection: its handshake and its data. */
#include <openssl/err.h>

#include "tls/openssl_stack.h"

struct tls_connection {
    SSL *library;
    struct transport transport;
    enum phase phase;
    struct {
        const void *data;
        size_t size;
    } offered_early;

    /* Server: OpenSSL reveals 0-RTT data only through a read, so the handshake reads one byte and
     * keeps it here for tls_receive(). */
    uint8_t first_early_byte;
    size_t early_bytes_held;
    /* Server: OpenSSL has buffered the end of a 0.5-RTT response; see await_flush(). */
    bool owes_flush;

    /* OpenSSL has no getter for a HelloRetryRequest, or for whether it sent CertificateVerify. */
    int hellos_sent;
    bool signature_sent;
};

static void note_message(int is_sent, int version, int record_type, const void *data, size_t size,
                         SSL *library, void *context) {
    (void)version, (void)library;
    struct tls_connection *connection = context;
    if (is_sent && record_type == SSL3_RT_HANDSHAKE && size > 0) {
        uint8_t message_type = *(const uint8_t *)data;
        connection->hellos_sent +=
            message_type == SSL3_MT_CLIENT_HELLO || message_type == SSL3_MT_SERVER_HELLO;
        connection->signature_sent |= message_type == SSL3_MT_CERTIFICATE_VERIFY;
    }
}

/* Offers a copy, since OpenSSL marks a ticket as used when it resumes with it. */
static bool offer_ticket(SSL *library, const SSL_SESSION *ticket) {
    SSL_SESSION *copy = require_memory(SSL_SESSION_dup(ticket));
    bool offered = SSL_set_session(library, copy);
    SSL_SESSION_free(copy);
    return offered;
}

static bool prepare(struct tls_connection *connection, const struct tls_config *config) {
    SSL *library = connection->library;
    BIO *bio = transport_bio(&connection->transport);
    SSL_set_bio(library, bio, bio);
    SSL_set_msg_callback(library, note_message);
    SSL_set_msg_callback_arg(library, connection);
    if (config->is_server) {
        SSL_set_accept_state(library);
        return true;
    }
    SSL_set_connect_state(library);
    return SSL_set_tlsext_host_name(library, config->host) &&
           (!config->ticket || offer_ticket(library, config->ticket));
}

struct tls_connection *tls_connection_new(struct tls_config *config, struct transport transport) {
    struct tls_connection *connection = require_memory(calloc(1, sizeof *connection));
    connection->transport = transport;
    connection->phase = config->is_server && config->use_early_data ? EARLY_DATA : NEGOTIATING;
    connection->library = SSL_new(config->library);
    if (!connection->library || !prepare(connection, config)) {
        cannot("open a connection");
        tls_connection_free(connection);
        return NULL;
    }
    ERR_clear_error(); /* SSL_get_error() would blame this connection for what is queued */
    return connection;
}

void tls_connection_free(struct tls_connection *connection) {
    if (connection) {
        SSL_free(connection->library);
    }
    free(connection);
}

void tls_offer_early_data(struct tls_connection *connection, const void *data, size_t size) {
    const SSL_SESSION *ticket = SSL_get_session(connection->library);
    if (ticket && size <= SSL_SESSION_get_max_early_data(ticket)) {
        connection->offered_early.data = data;
        connection->offered_early.size = size;
        connection->phase = EARLY_DATA;
    }
}

void tls_shutdown(struct tls_connection *connection) {
    SSL_shutdown(connection->library);
    ERR_clear_error();
}

static enum tls_status failed(SSL *library) {
    long verdict = SSL_get_verify_result(library);
    if (verdict != X509_V_OK) {
        tls_fail("the peer's certificate is untrusted: %s", X509_verify_cert_error_string(verdict));
    } else {
        tls_fail("%s", latest_reason());
    }
    ERR_clear_error();
    return TLS_FAILED;
}

/* Why the latest call failed. */
static enum tls_status stopped(struct tls_connection *connection) {
    switch (SSL_get_error(connection->library, 0)) {
    case SSL_ERROR_WANT_READ:
        return TLS_WANT_READ;
    case SSL_ERROR_WANT_WRITE:
        return TLS_WANT_WRITE;
    case SSL_ERROR_ZERO_RETURN:
    case SSL_ERROR_SYSCALL:
        ERR_clear_error();
        return TLS_CLOSED;
    default:
        return failed(connection->library);
    }
}

struct tls_facts tls_describe(struct tls_connection *connection) {
    SSL *library = connection->library;
    const char *group = SSL_get0_group_name(library);
    bool is_server = SSL_is_server(library);
    const uint8_t *staple, *alpn;
    unsigned alpn_size;
    SSL_get0_alpn_selected(library, &alpn, &alpn_size);
    struct tls_facts facts = {
        .is_tls13 = SSL_version(library) == TLS1_3_VERSION,
        .cipher = SSL_CIPHER_standard_name(SSL_get_current_cipher(library)),
        .group = group ? group : "none",
        .signature = "none",
        .protocol = protocol_named(alpn, alpn_size),
        .retried = connection->hellos_sent > 1,
        .resumed = SSL_session_reused(library),
        .early_data_accepted = SSL_get_early_data_status(library) == SSL_EARLY_DATA_ACCEPTED,
        .client_authenticated =
            is_server ? SSL_get0_peer_certificate(library) != NULL : connection->signature_sent,
        .ocsp_stapled = SSL_get_tlsext_status_ocsp_resp(library, &staple) > 0,
    };
    if (!facts.resumed && is_server) {
        SSL_get0_signature_name(library, &facts.signature);
    } else if (!facts.resumed) {
        SSL_get0_peer_signature_name(library, &facts.signature);
    }
    return facts;
}

static enum tls_status negotiate(struct tls_connection *connection) {
    connection->phase = NEGOTIATING;
    if (SSL_do_handshake(connection->library) <= 0) {
        return stopped(connection);
    }
    connection->phase = ESTABLISHED;
    return TLS_DONE;
}

static enum tls_status send_early_data(struct tls_connection *connection) {
    size_t sent;
    return SSL_write_early_data(connection->library, connection->offered_early.data,
                                connection->offered_early.size, &sent)
               ? negotiate(connection)
               : stopped(connection);
}

/* TLS_DONE with no bytes means that there is no more 0-RTT data, and the handshake is complete. */
static enum tls_status receive_early_data(struct tls_connection *connection, void *data,
                                          size_t capacity, size_t *received) {
    switch (SSL_read_early_data(connection->library, data, capacity, received)) {
    case SSL_READ_EARLY_DATA_SUCCESS:
        connection->phase = ANSWERING_EARLY;
        return TLS_DONE;
    case SSL_READ_EARLY_DATA_FINISH:
        return negotiate(connection);
    default:
        return stopped(connection);
    }
}

enum tls_status tls_handshake(struct tls_connection *connection) {
    if (connection->phase != EARLY_DATA) {
        return connection->phase == NEGOTIATING ? negotiate(connection) : TLS_DONE;
    }
    if (!SSL_is_server(connection->library)) {
        return send_early_data(connection);
    }
    return receive_early_data(connection, &connection->first_early_byte, 1,
                              &connection->early_bytes_held);
}

/* Until the handshake ends, OpenSSL writes through a buffer and ignores a flush that blocks. We
 * report one byte as not sent, so that the caller calls again and OpenSSL flushes the rest. */
static enum tls_status await_flush(struct tls_connection *connection, size_t *sent) {
    connection->owes_flush = *sent > 0 && BIO_should_write(SSL_get_wbio(connection->library));
    *sent -= connection->owes_flush;
    return connection->owes_flush ? TLS_WANT_WRITE : TLS_DONE;
}

enum tls_status tls_send(struct tls_connection *connection, const void *data, size_t size,
                         size_t *sent) {
    bool is_early = connection->phase != ESTABLISHED;
    *sent = connection->owes_flush;
    connection->owes_flush = false;
    do {
        size_t count;
        if (!(is_early ? SSL_write_early_data : SSL_write_ex)(
                connection->library, (const uint8_t *)data + *sent, size - *sent, &count)) {
            return stopped(connection);
        }
        *sent += count;
    } while (*sent < size);
    return is_early ? await_flush(connection, sent) : TLS_DONE;
}

enum tls_status tls_receive(struct tls_connection *connection, void *data, size_t capacity,
                            size_t *received) {
    *received = connection->early_bytes_held;
    connection->early_bytes_held = 0;
    enum tls_status status = TLS_DONE;
    if (*received > 0) {
        *(uint8_t *)data = connection->first_early_byte;
    } else if (connection->phase == ANSWERING_EARLY) {
        status = receive_early_data(connection, data, capacity, received);
    } else if (connection->phase == NEGOTIATING) {
        status = negotiate(connection);
    }
    if (status != TLS_DONE || *received > 0) {
        return status;
    }
    return SSL_read_ex(connection->library, data, capacity, received) ? TLS_DONE
                                                                      : stopped(connection);
}
