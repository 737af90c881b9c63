#include "client/http2_session.h"

#include <stdio.h>
#include <string.h>

#include "common/http2.h"

static struct fetch *fetch_of(struct http2_session *session, int32_t stream) {
    return nghttp2_session_get_stream_user_data(session->library, stream);
}

static int on_header(nghttp2_session *, const nghttp2_frame *frame, const uint8_t *name, size_t,
                     const uint8_t *value, size_t, uint8_t, void *context) {
    struct http2_session *session = context;
    struct fetch *fetch = fetch_of(session, frame->hd.stream_id);
    if (fetch != NULL && strcmp((const char *)name, ":status") == 0) {
        /* An interim response, such as 103 Early Hints, is followed by the real one. */
        if (fetch->status == 0) {
            session->hear(session->owner, FIRST_BYTE, fetch);
        }
        fetch->status = atoi((const char *)value);
    }
    return 0;
}

static int on_data(nghttp2_session *, uint8_t, int32_t stream, const uint8_t *, size_t size,
                   void *context) {
    struct fetch *fetch = fetch_of(context, stream);
    if (fetch != NULL) {
        fetch->received += size;
    }
    return 0;
}

static int on_close(nghttp2_session *, int32_t stream, uint32_t error, void *context) {
    struct http2_session *session = context;
    struct fetch *fetch = fetch_of(session, stream);
    if (fetch == NULL || session->fault != NULL) {
        return 0;
    }
    if (error == NGHTTP2_NO_ERROR) {
        session->fault = fetch_fault(fetch);
    }
    if (session->fault == NULL) {
        session->hear(session->owner, error == NGHTTP2_NO_ERROR ? RESPONSE_DONE : FAILED, fetch);
    }
    return 0;
}

static void note_invalid(struct http2_session *session, const char *reason) {
    static char fault[160];
    snprintf(fault, sizeof fault, "the server's answer is not valid HTTP/2: %s", reason);
    session->fault = session->fault ?: fault;
}

/* nghttp2 reports a violation of the protocol only by the frame that it answers with. */
static int before_send(nghttp2_session *, const nghttp2_frame *frame, void *context) {
    if (frame->hd.type == NGHTTP2_GOAWAY) {
        note_invalid(context, nghttp2_http2_strerror(frame->goaway.error_code));
    } else if (frame->hd.type == NGHTTP2_RST_STREAM) {
        note_invalid(context, nghttp2_http2_strerror(frame->rst_stream.error_code));
    }
    return 0;
}

static const nghttp2_session_callbacks *callbacks(void) {
    static nghttp2_session_callbacks *shared;
    if (shared == NULL) {
        http2_require(nghttp2_session_callbacks_new(&shared));
        nghttp2_session_callbacks_set_on_header_callback(shared, on_header);
        nghttp2_session_callbacks_set_on_data_chunk_recv_callback(shared, on_data);
        nghttp2_session_callbacks_set_on_stream_close_callback(shared, on_close);
        nghttp2_session_callbacks_set_before_frame_send_callback(shared, before_send);
    }
    return shared;
}

/* The windows are the largest that HTTP/2 allows, so that only TCP ever makes the server wait. */
void http2_begin(struct http2_session *session) {
    static const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_ENABLE_PUSH, false},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, NGHTTP2_MAX_WINDOW_SIZE},
    };
    http2_require(nghttp2_session_client_new(&session->library, callbacks(), session));
    http2_require(nghttp2_submit_settings(session->library, 0, settings, COUNT(settings)));
    http2_require(
        nghttp2_session_set_local_window_size(session->library, 0, 0, NGHTTP2_MAX_WINDOW_SIZE));
}

void http2_request(struct http2_session *session, const char *host, struct fetch *fetch) {
    char path[32];
    snprintf(path, sizeof path, "/bytes/%ld", fetch->size);
    const nghttp2_nv headers[] = {
        http2_header(":method", "GET"),
        http2_header(":scheme", "https"),
        http2_header(":authority", host),
        http2_header(":path", path),
    };
    http2_require(
        nghttp2_submit_request(session->library, NULL, headers, COUNT(headers), NULL, fetch));
}

void http2_flush(struct http2_session *session) {
    const uint8_t *data;
    for (ssize_t size; (size = nghttp2_session_mem_send(session->library, &data)) != 0;) {
        session->send(session->owner, data, http2_require(size));
    }
}

const char *http2_feed(struct http2_session *session, const char *data, size_t size) {
    ssize_t result = nghttp2_session_mem_recv(session->library, (const uint8_t *)data, size);
    if (result < 0) {
        note_invalid(session, nghttp2_strerror(result));
    } else {
        http2_flush(session);
    }
    return session->fault;
}

void http2_end(struct http2_session *session) {
    nghttp2_session_del(session->library);
}
