/* HTTP/1.1: one request at a time. */
#include <stdio.h>

#include "client/response.h"
#include "client/tcp.h"
#include "common/require.h"

struct http1_connection {
    struct tcp_connection tcp;
    struct response response;
    bool response_begun;
};

static void read_response(struct tcp_connection *tcp, const char *data, size_t size) {
    struct http1_connection *connection = (struct http1_connection *)tcp;
    struct response *response = &connection->response;
    if (response->fetch == NULL || (response->complete && size == 0)) {
        return;
    }
    if (size > 0 && !connection->response_begun) {
        connection->response_begun = true;
        tcp_tell(tcp, FIRST_BYTE, response->fetch);
    }
    const char *fault = response_feed(response, data, size);
    if (fault != NULL) {
        errx(EXIT_FAILURE, "%s", fault);
    }
    if (response->complete) {
        tcp_tell(tcp, RESPONSE_DONE, response->fetch);
    }
}

static struct connection *create(const struct connection_settings *settings) {
    return tcp_create(sizeof(struct http1_connection), settings, read_response);
}

static void request(struct connection *base, struct fetch *fetch) {
    struct http1_connection *connection = (struct http1_connection *)base;
    char text[320];
    int size = snprintf(text, sizeof text, "GET /bytes/%ld HTTP/1.1\r\nHost: %.253s\r\n\r\n",
                        fetch->size, base->settings.profile->settings.host);
    connection->response_begun = false;
    response_expect(&connection->response, fetch);
    tcp_queue(&connection->tcp, text, size);
    tcp_send_queued(&connection->tcp);
}

const struct protocol http1 = {"h1", false, create, request, tcp_open, tcp_close};
