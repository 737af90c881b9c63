#include "quic/responder.h"

#include <sys/param.h>

#include "common/require.h"
#include "quic/streams.h"
#include "server/answer.h"

#pragma GCC diagnostic ignored "-Wunused-parameter" /* the library fixes the callbacks' types */

static int begin_request(nghttp3_conn *http, int64_t stream, void *owner, void *stream_data) {
    struct http3_responder *responder = owner;
    struct exchange *exchange = require_memory(calloc(1, sizeof *exchange));
    LIST_INSERT_HEAD(&responder->exchanges, exchange, list);
    return nghttp3_conn_set_stream_user_data(http, stream, exchange);
}

static int read_field(nghttp3_conn *http, int64_t stream, int32_t token, nghttp3_rcbuf *name,
                      nghttp3_rcbuf *value, uint8_t flags, void *owner, void *stream_data) {
    nghttp3_vec bytes = nghttp3_rcbuf_get_buf(value);
    exchange_read_field(stream_data, (const char *)nghttp3_rcbuf_get_buf(name).base,
                        (const char *)bytes.base, bytes.len);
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
    struct answer_fields head = exchange_answer(stream_data);
    const nghttp3_nv fields[] = {header_field(":status", head.status),
                                 header_field("content-length", head.content_length)};
    return nghttp3_conn_submit_response(http, stream, fields, sizeof fields / sizeof *fields,
                                        head.has_body ? &body : NULL);
}

static int close_stream(nghttp3_conn *http, int64_t stream, uint64_t code, void *owner,
                        void *exchange) {
    if (exchange != NULL) {
        exchange_free(exchange);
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
        exchange_free(LIST_FIRST(&responder->exchanges));
    }
}
