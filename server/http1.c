#include <string.h>
#include <sys/param.h>

#include "common/require.h"
#include "server/request.h"
#include "server/responder.h"

#define LARGEST_OUTPUT (4 << 20)

struct session {
    struct request request;
    struct answer answer;
    size_t sent;
};

static void *create(void) {
    struct session *session = require_memory(calloc(1, sizeof *session));
    request_begin(&session->request);
    return session;
}

static size_t feed(void *context, const char *data, size_t size) {
    struct session *session = context;
    session->answer = (struct answer){0};
    session->sent = 0;
    return request_feed(&session->request, data, size, &session->answer);
}

/* Header and body go to TLS as one buffer, so that they share a record. */
static struct output output(void *context) {
    static char buffer[HEADER_CAPACITY + LARGEST_OUTPUT];
    const struct session *session = context;
    const struct answer *answer = &session->answer;
    size_t header_sent = MIN(session->sent, answer->header_size);
    size_t header_left = answer->header_size - header_sent;
    size_t left = answer->header_size + answer->body_size - session->sent;
    char *start = buffer + HEADER_CAPACITY - header_left;
    memcpy(start, answer->header + header_sent, header_left);
    return (struct output){start, MIN(left, LARGEST_OUTPUT)};
}

static void note_sent(void *context, size_t size) {
    ((struct session *)context)->sent += size;
}

static bool is_over(void *context) {
    return ((struct session *)context)->answer.closes;
}

const struct responder http1_responder = {create, feed, output, note_sent, is_over, free};
