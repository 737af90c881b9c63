#include "quic/responder.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "common/require.h"
#include "quic/streams.h"
#include "server/answer.h"

#pragma GCC diagnostic ignored "-Wunused-parameter" /* the library fixes the callbacks' types */

struct exchange {
    bool is_get, is_head, names_size;
    size_t left;
    LIST_ENTRY(exchange) list;
};

static int begin_request(nghttp3_conn *http, int64_t stream, void *owner, void *stream_data) {
    struct http3_responder *responder = owner;
    struct exchange *exchange = require_memory(calloc(1, sizeof *exchange));
    LIST_INSERT_HEAD(&responder->exchanges, exchange, list);
    return nghttp3_conn_set_stream_user_data(http, stream, exchange);
}

static int read_field(nghttp3_conn *http, int64_t stream, int32_t token, nghttp3_rcbuf *name,
                      nghttp3_rcbuf *value, uint8_t flags, void *owner, void *stream_data) {
    struct exchange *exchange = stream_data;
    nghttp3_vec bytes = nghttp3_rcbuf_get_buf(value);
    const char *text = (const char *)bytes.base;
    if (token == NGHTTP3_QPACK_TOKEN__METHOD) {
        exchange->is_get = strcmp(text, "GET") == 0;
        exchange->is_head = strcmp(text, "HEAD") == 0;
    } else if (token == NGHTTP3_QPACK_TOKEN__PATH) {
        exchange->names_size = path_names_size(text, bytes.len, &exchange->left);
    }
    return 0;
}

static nghttp3_ssize give_body(nghttp3_conn *http, int64_t stream, nghttp3_vec *pieces,
                               size_t capacity, uint32_t *flags, void *owner, void *stream_data) {
    static uint8_t zeros[65536];
    struct exchange *exchange = stream_data;
    pieces[0] = (nghttp3_vec){zeros, MIN(exchange->left, sizeof zeros)};
    exchange->left -= pieces[0].len;
    *flags |= exchange->left == 0 ? NGHTTP3_DATA_FLAG_EOF : 0;
    return 1;
}

static int answer(nghttp3_conn *http, int64_t stream, int ends, void *owner, void *stream_data) {
    static const nghttp3_data_reader body = {give_body};
    struct exchange *exchange = stream_data;
    bool is_served = exchange->is_get || exchange->is_head;
    const char *status = exchange->names_size ? "200" : "404";
    char length[24];
    snprintf(length, sizeof length, "%zu", is_served ? exchange->left : 0);
    const nghttp3_nv fields[] = {header_field(":status", is_served ? status : "501"),
                                 header_field("content-length", length)};
    bool has_body = exchange->is_get && exchange->left > 0;
    return nghttp3_conn_submit_response(http, stream, fields, sizeof fields / sizeof *fields,
                                        has_body ? &body : NULL);
}

static void forget(struct exchange *exchange) {
    LIST_REMOVE(exchange, list);
    free(exchange);
}

static int close_stream(nghttp3_conn *http, int64_t stream, uint64_t code, void *owner,
                        void *exchange) {
    if (exchange != NULL) {
        forget(exchange);
    }
    return 0;
}

void responder_begin(struct http3_responder *responder) {
    static const nghttp3_callbacks callbacks = {.begin_headers = begin_request,
                                                .recv_header = read_field,
                                                .end_headers = answer,
                                                .stream_close = close_stream};
    responder->session.http_callbacks = &callbacks;
    LIST_INIT(&responder->exchanges);
}

void responder_free(struct http3_responder *responder) {
    session_free(&responder->session);
    while (!LIST_EMPTY(&responder->exchanges)) {
        forget(LIST_FIRST(&responder->exchanges));
    }
}
