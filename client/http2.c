/* HTTP/2: many requests at a time. */
#include "client/http2_session.h"
#include "client/tcp.h"
#include "common/require.h"

struct http2_connection {
    struct tcp_connection tcp;
    struct http2_session session;
    bool in_session; /* nghttp2 must not be asked for frames from its own callbacks */
};

static void hear(void *tcp, enum connection_event event, struct fetch *fetch) {
    if (event == FAILED) {
        tcp_fail(tcp, "closed");
    } else {
        tcp_tell(tcp, event, fetch);
    }
}

static void queue(void *tcp, const void *data, size_t size) {
    tcp_queue(tcp, data, size);
}

static void read_frames(struct tcp_connection *tcp, const char *data, size_t size) {
    struct http2_connection *connection = (struct http2_connection *)tcp;
    connection->in_session = true;
    const char *fault = http2_feed(&connection->session, data, size);
    connection->in_session = false;
    if (fault != NULL) {
        errx(EXIT_FAILURE, "%s", fault);
    }
    /* The server has sent GOAWAY, and has answered every request that it took. */
    if (!nghttp2_session_want_read(connection->session.library)) {
        tcp_fail(tcp, "closed");
    }
}

static struct connection *create(const struct connection_settings *settings) {
    struct http2_connection *connection = tcp_create(sizeof *connection, settings, read_frames);
    connection->session = (struct http2_session){.hear = hear, .send = queue, .owner = connection};
    http2_begin(&connection->session);
    return &connection->tcp.base;
}

static void request(struct connection *base, struct fetch *fetch) {
    struct http2_connection *connection = (struct http2_connection *)base;
    http2_request(&connection->session, base->settings.profile->settings.host, fetch);
    if (!connection->in_session) {
        http2_flush(&connection->session);
        tcp_send_queued(&connection->tcp);
    }
}

static uint32_t close_session(struct connection *base) {
    http2_end(&((struct http2_connection *)base)->session);
    return tcp_close(base);
}

const struct protocol http2 = {"h2", true, create, request, tcp_open, close_session};
