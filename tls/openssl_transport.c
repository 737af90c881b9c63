/* A transport as a BIO. */
#include <errno.h>

#include "tls/openssl_stack.h"

static int finish_call(BIO *bio, ssize_t result, int direction) {
    BIO_clear_retry_flags(bio);
    if (result < 0 && (errno == EAGAIN || errno == EINTR)) {
        BIO_set_flags(bio, direction | BIO_FLAGS_SHOULD_RETRY);
    }
    return result;
}

static int receive_bytes(BIO *bio, char *data, int capacity) {
    const struct transport *transport = BIO_get_data(bio);
    return finish_call(bio, transport->receive(transport->context, data, capacity), BIO_FLAGS_READ);
}

static int send_bytes(BIO *bio, const char *data, int size) {
    const struct transport *transport = BIO_get_data(bio);
    return finish_call(bio, transport->send(transport->context, data, size), BIO_FLAGS_WRITE);
}

/* Nothing is buffered here, so a flush succeeds. No other command is supported. */
static long control(BIO *bio, int command, long number, void *pointer) {
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

BIO *transport_bio(struct transport *transport) {
    static BIO_METHOD *method;
    if (!method) {
        method = require_memory(BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "lane"));
        BIO_meth_set_read(method, receive_bytes);
        BIO_meth_set_write(method, send_bytes);
        BIO_meth_set_ctrl(method, control);
    }
    BIO *bio = require_memory(BIO_new(method));
    BIO_set_data(bio, transport);
    BIO_set_init(bio, true);
    return bio;
}
