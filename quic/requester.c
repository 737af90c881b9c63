#include "quic/requester.h"

#include <stdio.h>

#include "common/require.h"
#include "quic/streams.h"

#pragma GCC diagnostic ignored "-Wunused-parameter" /* the library fixes the callbacks' types */

struct request {
    struct fetch *fetch;
    bool has_begun, is_done;
    TAILQ_ENTRY(request) list;
};

static int begin_header(nghttp3_conn *http, int64_t stream, void *owner, void *stream_data) {
    struct requester *requester = owner;
    struct request *request = stream_data;
    /* An interim response, such as 103 Early Hints, is followed by a second header. */
    if (!request->has_begun) {
        request->has_begun = true;
        requester->hear(requester, FIRST_BYTE, request->fetch);
    }
    return 0;
}

static int read_field(nghttp3_conn *http, int64_t stream, int32_t token, nghttp3_rcbuf *name,
                      nghttp3_rcbuf *value, uint8_t flags, void *owner, void *stream_data) {
    struct request *request = stream_data;
    if (token == NGHTTP3_QPACK_TOKEN__STATUS) {
        request->fetch->status = atoi((char *)nghttp3_rcbuf_get_buf(value).base);
    }
    return 0;
}

static int count_body(nghttp3_conn *http, int64_t stream, const uint8_t *data, size_t size,
                      void *owner, void *stream_data) {
    struct request *request = stream_data;
    request->fetch->received += size;
    return 0;
}

static int end_response(nghttp3_conn *http, int64_t stream, void *owner, void *stream_data) {
    struct requester *requester = owner;
    struct request *request = stream_data;
    const char *fault = fetch_fault(request->fetch);
    if (fault != NULL) {
        session_fail(&requester->session, "%s", fault);
        return NGHTTP3_ERR_CALLBACK_FAILURE;
    }
    request->is_done = true;
    requester->hear(requester, RESPONSE_DONE, request->fetch);
    return 0;
}

static int close_stream(nghttp3_conn *http, int64_t stream, uint64_t code, void *owner,
                        void *stream_data) {
    struct requester *requester = owner;
    struct request *request = stream_data;
    if (request != NULL && !request->is_done) {
        requester->hear(requester, FAILED, NULL);
    }
    return 0;
}

void requester_begin(struct requester *requester) {
    static const nghttp3_callbacks callbacks = {.begin_headers = begin_header,
                                                .recv_header = read_field,
                                                .recv_data = count_body,
                                                .end_stream = end_response,
                                                .stream_close = close_stream};
    requester->session.http_callbacks = &callbacks;
    TAILQ_INIT(&requester->waiting);
    TAILQ_INIT(&requester->sent);
}

void requester_add(struct requester *requester, struct fetch *fetch) {
    struct request *request = require_memory(calloc(1, sizeof *request));
    request->fetch = fetch;
    TAILQ_INSERT_TAIL(&requester->waiting, request, list);
}

static void submit(struct session *session, int64_t stream, struct request *request) {
    char path[32];
    snprintf(path, sizeof path, "/bytes/%ld", request->fetch->size);
    const nghttp3_nv fields[] = {
        header_field(":method", "GET"),
        header_field(":scheme", "https"),
        header_field(":authority", session->profile->settings.host),
        header_field(":path", path),
    };
    int result = nghttp3_conn_submit_request(session->http, stream, fields,
                                             sizeof fields / sizeof *fields, NULL, request);
    if (result == NGHTTP3_ERR_CONN_CLOSING) {
        session->state = SESSION_CLOSED;
    } else if (result != 0) {
        session_fail(session, "cannot send a request: %s", nghttp3_strerror(result));
    }
}

void requester_submit(struct requester *requester) {
    struct session *session = &requester->session;
    struct request *request;
    int64_t stream;
    while (session->state == SESSION_OPEN && session->http != NULL &&
           (request = TAILQ_FIRST(&requester->waiting)) &&
           ngtcp2_conn_open_bidi_stream(session->quic, &stream, NULL) == 0) {
        TAILQ_REMOVE(&requester->waiting, request, list);
        TAILQ_INSERT_TAIL(&requester->sent, request, list);
        submit(session, stream, request);
    }
}

void requester_free(struct requester *requester) {
    session_free(&requester->session);
    TAILQ_CONCAT(&requester->sent, &requester->waiting, list);
    for (struct request *each = TAILQ_FIRST(&requester->sent), *next; each != NULL; each = next) {
        next = TAILQ_NEXT(each, list);
        free(each);
    }
}
