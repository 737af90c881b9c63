#include "speed/capacity/pipe.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "common/require.h"

struct pipe pipe_new(size_t capacity) {
    return (struct pipe){.data = require_memory(malloc(capacity)), .capacity = capacity};
}

void pipe_reset(struct pipe *pipe) {
    pipe->start = pipe->end = pipe->bytes_taken = 0;
}

static ssize_t or_would_block(size_t count) {
    errno = EAGAIN;
    return count > 0 ? (ssize_t)count : -1;
}

static ssize_t take(void *context, void *data, size_t capacity) {
    struct pipe *pipe = ((struct pipe_end *)context)->in;
    size_t count = MIN(capacity, pipe->end - pipe->start);
    memcpy(data, pipe->data + pipe->start, count);
    pipe->bytes_taken += count;
    pipe->start += count;
    if (pipe->start == pipe->end) {
        pipe->start = pipe->end = 0;
    }
    return or_would_block(count);
}

static ssize_t put(void *context, const void *data, size_t size) {
    struct pipe *pipe = ((struct pipe_end *)context)->out;
    size_t count = MIN(size, pipe->capacity - pipe->end);
    memcpy(pipe->data + pipe->end, data, count);
    pipe->end += count;
    return or_would_block(count);
}

struct transport pipe_transport(struct pipe_end *end) {
    return (struct transport){.receive = take, .send = put, .context = end};
}
