/* One s2n connection: its handshake and its data. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tls/s2n_stack.h"

struct tls_connection {
    struct s2n_connection *library;
    const struct tls_config *config;
    struct transport transport;
    enum phase phase;
    bool has_sent;
    const uint8_t *early_data; /* client: the 0-RTT data that is still to be sent */
    ssize_t early_size;
    struct bytes early_input; /* server: 0-RTT data, kept until the handshake is done */
    struct tls_facts facts;
};

static int receive_bytes(void *context, uint8_t *data, uint32_t capacity) {
    struct tls_connection *connection = context;
    return connection->transport.receive(connection->transport.context, data, capacity);
}

static int send_bytes(void *context, const uint8_t *data, uint32_t size) {
    struct tls_connection *connection = context;
    policy_end_guess(connection->library); /* the first ClientHello is already built */
    if (!connection->has_sent && connection->phase == EARLY_DATA &&
        mend_offered_ticket(connection->library) < 0) {
        errx(EXIT_FAILURE, "out of memory");
    }
    connection->has_sent = true;
    return connection->transport.send(connection->transport.context, data, size);
}

static bool prepare_client(struct s2n_connection *library, const struct tls_config *config) {
    policy_begin_guess(config->policy, library);
    /* Without a verify-host callback, s2n checks the certificate against the SNI name. */
    return s2n_set_server_name(library, config->host) >= 0 &&
           (!config->ticket.data ||
            s2n_connection_set_session(library, config->ticket.data, config->ticket.size) >= 0);
}

static bool prepare(struct tls_connection *connection) {
    const struct tls_config *config = connection->config;
    struct s2n_connection *library = connection->library;
    return s2n_connection_set_config(library, config->library) >= 0 &&
           s2n_connection_set_recv_cb(library, receive_bytes) >= 0 &&
           s2n_connection_set_recv_ctx(library, connection) >= 0 &&
           s2n_connection_set_send_cb(library, send_bytes) >= 0 &&
           s2n_connection_set_send_ctx(library, connection) >= 0 &&
           s2n_connection_set_dynamic_buffers(library, true) >= 0 &&
           (!config->record_size || limit_record_size(library, config->record_size)) &&
           (config->is_server || prepare_client(library, config));
}

struct tls_connection *tls_connection_new(struct tls_config *config, struct transport transport) {
    struct tls_connection *connection = require_memory(calloc(1, sizeof *connection));
    connection->config = config;
    connection->transport = transport;
    connection->phase = config->is_server && config->use_early_data ? EARLY_DATA : NEGOTIATING;
    connection->library = s2n_connection_new(config->is_server ? S2N_SERVER : S2N_CLIENT);
    if (!connection->library || !prepare(connection)) {
        cannot("open a connection");
        tls_connection_free(connection);
        return NULL;
    }
    return connection;
}

struct s2n_connection *library_of(const struct tls_connection *connection) {
    return connection->library;
}

void tls_connection_free(struct tls_connection *connection) {
    if (connection && connection->library) {
        s2n_connection_free(connection->library);
        bytes_free(&connection->early_input);
    }
    free(connection);
}

void tls_offer_early_data(struct tls_connection *connection, const void *data, size_t size) {
    connection->early_data = data;
    connection->early_size = size;
    connection->phase = EARLY_DATA;
}

void tls_shutdown(struct tls_connection *connection) {
    s2n_blocked_status blocked;
    s2n_shutdown_send(connection->library, &blocked);
}

/* Why the latest call failed. */
static enum tls_status stopped(struct tls_connection *connection, s2n_blocked_status blocked) {
    switch (s2n_error_get_type(s2n_errno)) {
    case S2N_ERR_T_BLOCKED:
        return blocked == S2N_BLOCKED_ON_WRITE ? TLS_WANT_WRITE : TLS_WANT_READ;
    case S2N_ERR_T_CLOSED:
    case S2N_ERR_T_IO:
        return TLS_CLOSED;
    case S2N_ERR_T_ALERT:
        tls_fail("the peer sent TLS alert %d", s2n_connection_get_alert(connection->library));
        return TLS_FAILED;
    default:
        note_failure(connection->library);
        tls_shutdown(connection); /* s2n sends its queued alert only on shutdown */
        return TLS_FAILED;
    }
}

static struct tls_facts read_facts(struct s2n_connection *library) {
    s2n_early_data_status_t early_data = S2N_EARLY_DATA_STATUS_NOT_REQUESTED;
    s2n_connection_get_early_data_status(library, &early_data);
    const char *alpn = s2n_get_application_protocol(library) ?: "";
    struct tls_facts facts = {
        .is_tls13 = s2n_connection_get_actual_protocol_version(library) == S2N_TLS13,
        .cipher = negotiated_cipher(library),
        .group = "none",
        .signature = "none",
        .protocol = protocol_named(alpn, strlen(alpn)),
        .retried = strstr(s2n_connection_get_handshake_type_name(library), "HELLO_RETRY") != NULL,
        .resumed = s2n_connection_is_session_resumed(library) == 1,
        .early_data_accepted = early_data == S2N_EARLY_DATA_STATUS_END,
        .client_authenticated = s2n_connection_client_cert_used(library) == 1,
        .ocsp_stapled = s2n_connection_is_ocsp_stapled(library) == 1,
    };
    s2n_connection_get_key_exchange_group(library, &facts.group);
    if (!facts.resumed) {
        s2n_connection_get_signature_scheme(library, &facts.signature);
    }
    return facts;
}

struct tls_facts tls_describe(struct tls_connection *connection) {
    return connection->facts;
}

static enum tls_status negotiate(struct tls_connection *connection) {
    s2n_blocked_status blocked;
    connection->phase = NEGOTIATING;
    if (s2n_negotiate(connection->library, &blocked) < 0) {
        return stopped(connection, blocked);
    }
    connection->phase = ESTABLISHED;
    connection->facts = read_facts(connection->library);
    s2n_connection_free_handshake(connection->library);
    return TLS_DONE;
}

static enum tls_status send_early_data(struct tls_connection *connection) {
    s2n_blocked_status blocked;
    ssize_t sent = 0;
    int result = s2n_send_early_data(connection->library, connection->early_data,
                                     connection->early_size, &sent, &blocked);
    connection->early_data += sent;
    connection->early_size -= sent;
    return result < 0 ? stopped(connection, blocked) : negotiate(connection);
}

/* An s2n server cannot send before the client's Finished, so 0-RTT data is buffered until then. */
static enum tls_status receive_early_data(struct tls_connection *connection) {
    struct bytes *input = &connection->early_input;
    /* One spare byte lets s2n go on to the end of the 0-RTT data when that fills the limit. */
    const size_t capacity = EARLY_DATA_LIMIT + 1;
    input->data = input->data ?: require_memory(malloc(capacity));
    s2n_blocked_status blocked;
    ssize_t count = 0;
    int result = s2n_recv_early_data(connection->library, input->data + input->size,
                                     capacity - input->size, &count, &blocked);
    input->size += count;
    return result < 0 ? stopped(connection, blocked) : negotiate(connection);
}

enum tls_status tls_handshake(struct tls_connection *connection) {
    switch (connection->phase) {
    case EARLY_DATA:
        return (connection->config->is_server ? receive_early_data : send_early_data)(connection);
    case NEGOTIATING:
        return negotiate(connection);
    default:
        return TLS_DONE;
    }
}

enum tls_status tls_send(struct tls_connection *connection, const void *data, size_t size,
                         size_t *sent) {
    for (*sent = 0; *sent < size;) {
        s2n_blocked_status blocked;
        ssize_t count =
            s2n_send(connection->library, (const uint8_t *)data + *sent, size - *sent, &blocked);
        if (count < 0) {
            return stopped(connection, blocked);
        }
        *sent += count;
    }
    return TLS_DONE;
}

enum tls_status tls_receive(struct tls_connection *connection, void *data, size_t capacity,
                            size_t *received) {
    struct bytes *early = &connection->early_input;
    *received = MIN(early->size, capacity);
    if (*received > 0) {
        memcpy(data, early->data, *received);
        early->size -= *received;
        memmove(early->data, early->data + *received, early->size);
        return TLS_DONE;
    }
    s2n_blocked_status blocked;
    ssize_t count = s2n_recv(connection->library, data, capacity, &blocked);
    if (count <= 0) {
        return count == 0 ? TLS_CLOSED : stopped(connection, blocked);
    }
    *received = count;
    return TLS_DONE;
}
