#include "quic/streams.h"

#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter" /* the library fixes the callbacks' types */

#define MOST_PIECES 16

nghttp3_nv header_field(const char *name, const char *value) {
    return (nghttp3_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), 0};
}

static int check(struct session *session, nghttp3_ssize result) {
    if (result >= 0) {
        return 0;
    }
    ngtcp2_ccerr_set_application_error(&session->farewell,
                                       nghttp3_err_infer_quic_app_error_code(result), NULL, 0);
    return session_fail(session, "nghttp3: %s", nghttp3_strerror(result));
}

static int start_http(ngtcp2_conn *quic, void *owner) {
    struct session *session = owner;
    const char *protocol = tls_describe(session->tls.connection).protocol;
    if (strcmp(protocol, "h3") != 0) {
        return session_fail(session, "the peer does not speak h3");
    }
    int64_t control, encoder, decoder;
    if (ngtcp2_conn_open_uni_stream(quic, &control, NULL) != 0 ||
        ngtcp2_conn_open_uni_stream(quic, &encoder, NULL) != 0 ||
        ngtcp2_conn_open_uni_stream(quic, &decoder, NULL) != 0) {
        return session_fail(session, "the peer allows too few streams for HTTP/3");
    }
    nghttp3_settings settings;
    nghttp3_settings_default(&settings);
    const nghttp3_callbacks *callbacks = session->http_callbacks;
    int result = ngtcp2_conn_is_server(quic)
                     ? nghttp3_conn_server_new(&session->http, callbacks, &settings, NULL, session)
                     : nghttp3_conn_client_new(&session->http, callbacks, &settings, NULL, session);
    if (result == 0 && ngtcp2_conn_is_server(quic)) {
        nghttp3_conn_set_max_client_streams_bidi(session->http, MOST_REQUESTS);
    }
    return check(session, result) ?: check(session, nghttp3_conn_bind_control_stream(session->http, control)) ?:
           check(session, nghttp3_conn_bind_qpack_streams(session->http, encoder, decoder));
}

static int receive_data(ngtcp2_conn *quic, uint32_t flags, int64_t stream, uint64_t offset,
                        const uint8_t *data, size_t size, void *owner, void *stream_data) {
    struct session *session = owner;
    if (session->http == NULL) {
        return session_fail(session, "the peer sent data before the handshake was done");
    }
    /* Nothing is buffered, so give the flow control credit back at once. */
    ngtcp2_conn_extend_max_stream_offset(quic, stream, size);
    ngtcp2_conn_extend_max_offset(quic, size);
    return check(session, nghttp3_conn_read_stream(session->http, stream, data, size,
                                                   flags & NGTCP2_STREAM_DATA_FLAG_FIN));
}

static int note_acknowledged(ngtcp2_conn *quic, int64_t stream, uint64_t offset, uint64_t size,
                             void *owner, void *stream_data) {
    struct session *session = owner;
    return check(session, nghttp3_conn_add_ack_offset(session->http, stream, size));
}

static int unblock(ngtcp2_conn *quic, int64_t stream, uint64_t limit, void *owner,
                   void *stream_data) {
    struct session *session = owner;
    return session->http ? check(session, nghttp3_conn_unblock_stream(session->http, stream)) : 0;
}

static int close_stream(ngtcp2_conn *quic, uint32_t flags, int64_t stream, uint64_t code,
                        void *owner, void *stream_data) {
    struct session *session = owner;
    if (ngtcp2_is_bidi_stream(stream) && !ngtcp2_conn_is_local_stream(quic, stream)) {
        ngtcp2_conn_extend_max_streams_bidi(quic, 1);
    }
    int result = session->http ? nghttp3_conn_close_stream(session->http, stream, code) : 0;
    return result == NGHTTP3_ERR_STREAM_NOT_FOUND ? 0 : check(session, result);
}

static int allow_requests(ngtcp2_conn *quic, uint64_t count, void *owner) {
    struct session *session = owner;
    if (session->http != NULL && ngtcp2_conn_is_server(quic)) {
        nghttp3_conn_set_max_client_streams_bidi(session->http, count);
    }
    return 0;
}

void streams_set_callbacks(ngtcp2_callbacks *callbacks) {
    callbacks->handshake_completed = start_http;
    callbacks->recv_stream_data = receive_data;
    callbacks->acked_stream_data_offset = note_acknowledged;
    callbacks->extend_max_stream_data = unblock;
    callbacks->stream_close = close_stream;
    callbacks->extend_max_remote_streams_bidi = allow_requests;
}

/* Adds the next stream's data to the datagram. NGTCP2_ERR_WRITE_MORE means that there is room. */
static ngtcp2_ssize write_part(struct session *session, uint8_t *datagram, size_t capacity,
                               int64_t now) {
    nghttp3_vec pieces[MOST_PIECES];
    nghttp3_ssize count = 0;
    int64_t stream = -1;
    int ends = false;
    if (session->http != NULL && ngtcp2_conn_get_max_data_left(session->quic) > 0) {
        count = nghttp3_conn_writev_stream(session->http, &stream, &ends, pieces, MOST_PIECES);
    }
    if (count < 0) {
        return check(session, count);
    }
    ngtcp2_ssize taken = -1;
    uint32_t flags = NGTCP2_WRITE_STREAM_FLAG_MORE | (ends ? NGTCP2_WRITE_STREAM_FLAG_FIN : 0);
    ngtcp2_ssize size =
        ngtcp2_conn_writev_stream(session->quic, NULL, NULL, datagram, capacity, &taken, flags,
                                  stream, (ngtcp2_vec *)pieces, count, now);
    if (size == NGTCP2_ERR_STREAM_DATA_BLOCKED) {
        nghttp3_conn_block_stream(session->http, stream);
        return NGTCP2_ERR_WRITE_MORE;
    }
    if (size == NGTCP2_ERR_STREAM_SHUT_WR) {
        nghttp3_conn_shutdown_stream_write(session->http, stream);
        return NGTCP2_ERR_WRITE_MORE;
    }
    if (taken < 0) {
        return size;
    }
    resends_note_new_stream_bytes(taken);
    return check(session, nghttp3_conn_add_write_offset(session->http, stream, taken)) ?: size;
}

ngtcp2_ssize streams_write(struct session *session, uint8_t *datagram, size_t capacity,
                           int64_t now) {
    ngtcp2_ssize size;
    do {
        size = write_part(session, datagram, capacity, now);
    } while (size == NGTCP2_ERR_WRITE_MORE);
    return size;
}
