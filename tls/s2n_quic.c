#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "tls/quic.h"
#include "tls/s2n_quic_support.h"
#include "tls/s2n_stack.h"

enum message_type {
    CLIENT_HELLO = 1,
    SERVER_HELLO = 2,
    NEW_SESSION_TICKET = 4,
};

enum alert {
    UNEXPECTED_MESSAGE = 10,
    HANDSHAKE_FAILURE = 40,
};

static ssize_t give_input(void *context, void *data, size_t capacity) {
    struct tls_quic *tls = context;
    size_t count = MIN(capacity, tls->input_size);
    if (count == 0) {
        errno = EAGAIN;
        return -1;
    }
    memcpy(data, tls->input, count);
    tls->input += count;
    tls->input_size -= count;
    tls->bytes_received += count;
    return count;
}

static enum tls_level level_of(enum message_type type) {
    if (type == CLIENT_HELLO || type == SERVER_HELLO) {
        return TLS_INITIAL;
    }
    return type == NEW_SESSION_TICKET ? TLS_APPLICATION : TLS_HANDSHAKE;
}

/* s2n sends one whole message at a time. */
static ssize_t take_message(void *context, const void *data, size_t size) {
    struct tls_quic *tls = context;
    const uint8_t *message = data;
    if (!tls->send(tls, level_of(message[0]), message, size)) {
        errno = EIO;
        return -1;
    }
    tls->bytes_sent += size;
    return size;
}

static int take_secret(void *context, struct s2n_connection *library, s2n_secret_type_t type,
                       uint8_t *secret, uint8_t size) {
    (void)library;
    struct tls_quic *tls = context;
    bool used = true;
    if (type == S2N_CLIENT_HANDSHAKE_TRAFFIC_SECRET ||
        type == S2N_SERVER_HANDSHAKE_TRAFFIC_SECRET) {
        tls->expected_level = TLS_HANDSHAKE;
        used = tls->use_secret(tls, TLS_HANDSHAKE, type == S2N_SERVER_HANDSHAKE_TRAFFIC_SECRET,
                               secret, size);
    } else if (type == S2N_CLIENT_APPLICATION_TRAFFIC_SECRET ||
               type == S2N_SERVER_APPLICATION_TRAFFIC_SECRET) {
        used = tls->use_secret(tls, TLS_APPLICATION, type == S2N_SERVER_APPLICATION_TRAFFIC_SECRET,
                               secret, size);
    }
    return used ? S2N_SUCCESS : S2N_FAILURE;
}

bool tls_quic_open(struct tls_quic *tls, struct tls_config *config) {
    struct transport messages = {.receive = give_input, .send = take_message, .context = tls};
    if (!(tls->connection = tls_connection_new(config, messages))) {
        return false;
    }
    struct s2n_connection *library = library_of(tls->connection);
    if (s2n_connection_enable_quic(library) < 0 ||
        s2n_connection_set_secret_callback(library, take_secret, tls) < 0) {
        return cannot("turn QUIC on");
    }
    return true;
}

static bool negotiate(struct tls_quic *tls) {
    enum tls_status status = tls_handshake(tls->connection);
    if (status == TLS_DONE) {
        tls->is_established = true;
        tls->expected_level = TLS_APPLICATION;
    }
    tls->alert = HANDSHAKE_FAILURE;
    return status == TLS_DONE || status == TLS_WANT_READ;
}

static bool read_tickets(struct tls_quic *tls) {
    s2n_blocked_status blocked;
    tls->alert = UNEXPECTED_MESSAGE;
    while (tls->input_size > 0) {
        if (s2n_recv_quic_post_handshake_message(library_of(tls->connection), &blocked) < 0 &&
            s2n_error_get_type(s2n_errno) != S2N_ERR_T_BLOCKED) {
            return cannot("read a ticket");
        }
    }
    return true;
}

bool tls_quic_receive(struct tls_quic *tls, enum tls_level level, const uint8_t *data,
                      size_t size) {
    if (level != tls->expected_level) {
        tls->alert = UNEXPECTED_MESSAGE;
        return tls_fail("the peer sent a TLS message under the wrong keys");
    }
    tls->input = data;
    tls->input_size = size;
    return tls->is_established ? read_tickets(tls) : negotiate(tls);
}

bool tls_quic_set_parameters(struct tls_quic *tls, const uint8_t *data, size_t size) {
    return s2n_connection_set_quic_transport_parameters(library_of(tls->connection), data, size) >=
               0 ||
           cannot("set QUIC's transport parameters");
}

const uint8_t *tls_quic_peer_parameters(struct tls_quic *tls, size_t *size) {
    const uint8_t *data = NULL;
    uint16_t length = 0;
    s2n_connection_get_quic_transport_parameters(library_of(tls->connection), &data, &length);
    *size = length;
    return data;
}
