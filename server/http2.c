#include "common/http2.h"

#include <sys/param.h>
#include <sys/queue.h>

#include "server/answer.h"
#include "server/responder.h"

#define MOST_STREAMS 128
/* RFC 9218: responses go one after another, in the order of the requests. */
#define NO_RFC7540_PRIORITIES 9
/* Frames are gathered up to this size, so that they share TLS records. */
#define FULL_OUTPUT 65536

struct session {
    nghttp2_session *library;
    LIST_HEAD(, exchange) streams;
    bool client_has_spoken, is_broken;
    char *output;
    size_t output_size, output_sent;
};

static struct exchange *stream_of(struct session *session, int32_t number) {
    return nghttp2_session_get_stream_user_data(session->library, number);
}

static bool opens_stream(const nghttp2_frame *frame) {
    return frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST;
}

static int on_begin(nghttp2_session *library, const nghttp2_frame *frame, void *context) {
    struct session *session = context;
    if (opens_stream(frame)) {
        struct exchange *stream = require_memory(calloc(1, sizeof *stream));
        LIST_INSERT_HEAD(&session->streams, stream, list);
        nghttp2_session_set_stream_user_data(library, frame->hd.stream_id, stream);
    }
    return 0;
}

static int on_header(nghttp2_session *, const nghttp2_frame *frame, const uint8_t *name, size_t,
                     const uint8_t *bytes, size_t size, uint8_t, void *context) {
    struct exchange *stream = stream_of(context, frame->hd.stream_id);
    if (stream != NULL) {
        exchange_read_field(stream, (const char *)name, (const char *)bytes, size);
    }
    return 0;
}

static ssize_t fill_body(nghttp2_session *, int32_t, uint8_t *data, size_t capacity,
                         uint32_t *flags, nghttp2_data_source *source, void *) {
    struct exchange *stream = source->ptr;
    size_t size = MIN(capacity, stream->left);
    memset(data, 0, size);
    stream->left -= size;
    *flags |= stream->left == 0 ? NGHTTP2_DATA_FLAG_EOF : 0;
    return size;
}

static int on_frame(nghttp2_session *library, const nghttp2_frame *frame, void *context) {
    struct exchange *stream = stream_of(context, frame->hd.stream_id);
    if (stream == NULL || !opens_stream(frame)) {
        return 0;
    }
    struct answer_fields answer = exchange_answer(stream);
    const nghttp2_nv headers[] = {http2_header(":status", answer.status),
                                  http2_header("content-length", answer.content_length)};
    nghttp2_data_provider body = {{.ptr = stream}, fill_body};
    return nghttp2_submit_response(library, frame->hd.stream_id, headers, COUNT(headers),
                                   answer.has_body ? &body : NULL);
}

static int on_close(nghttp2_session *, int32_t number, uint32_t, void *context) {
    struct exchange *stream = stream_of(context, number);
    if (stream != NULL) {
        exchange_free(stream);
    }
    return 0;
}

static const nghttp2_session_callbacks *callbacks(void) {
    static nghttp2_session_callbacks *shared;
    if (shared == NULL) {
        http2_require(nghttp2_session_callbacks_new(&shared));
        nghttp2_session_callbacks_set_on_begin_headers_callback(shared, on_begin);
        nghttp2_session_callbacks_set_on_header_callback(shared, on_header);
        nghttp2_session_callbacks_set_on_frame_recv_callback(shared, on_frame);
        nghttp2_session_callbacks_set_on_stream_close_callback(shared, on_close);
    }
    return shared;
}

static void *create(void) {
    static const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MOST_STREAMS},
        {NO_RFC7540_PRIORITIES, true},
    };
    struct session *session = require_memory(calloc(1, sizeof *session));
    http2_require(nghttp2_session_server_new(&session->library, callbacks(), session));
    http2_require(nghttp2_submit_settings(session->library, 0, settings, COUNT(settings)));
    return session;
}

static size_t feed(void *context, const char *data, size_t size) {
    struct session *session = context;
    session->client_has_spoken = true;
    session->is_broken |= nghttp2_session_mem_recv(session->library, (uint8_t *)data, size) < 0;
    return size;
}

static void gather_frames(struct session *session) {
    const uint8_t *frame;
    ssize_t size = 0;
    while (session->output_size < FULL_OUTPUT &&
           (size = nghttp2_session_mem_send(session->library, &frame)) > 0) {
        session->output = require_memory(realloc(session->output, session->output_size + size));
        memcpy(session->output + session->output_size, frame, size);
        session->output_size += size;
    }
    session->is_broken |= size < 0;
}

/* Our SETTINGS wait for the client's. Sent sooner, they would share a packet with the first answer
 * in some samples and not in others, as the testbed's load decided. */
static struct output output(void *context) {
    struct session *session = context;
    if (session->output == NULL && session->client_has_spoken && !session->is_broken) {
        gather_frames(session);
    }
    if (session->output == NULL) {
        return (struct output){0};
    }
    return (struct output){session->output + session->output_sent,
                           session->output_size - session->output_sent};
}

static void note_sent(void *context, size_t size) {
    struct session *session = context;
    session->output_sent += size;
    if (session->output_sent == session->output_size) {
        free(session->output);
        session->output = NULL;
        session->output_size = session->output_sent = 0;
    }
}

static bool is_over(void *context) {
    struct session *session = context;
    return session->is_broken || !nghttp2_session_want_read(session->library);
}

static void free_session(void *context) {
    struct session *session = context;
    nghttp2_session_del(session->library);
    while (!LIST_EMPTY(&session->streams)) {
        exchange_free(LIST_FIRST(&session->streams));
    }
    free(session->output);
    free(session);
}

const struct responder http2_responder = {create, feed, output, note_sent, is_over, free_session};
