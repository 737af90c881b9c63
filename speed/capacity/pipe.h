/* One direction of a connection, in memory. */
#pragma once

#include "tls/tls.h"

struct pipe {
    char *data;
    size_t capacity;
    size_t start;
    size_t end;
    long bytes_taken;
};

struct pipe_end {
    struct pipe *in;
    struct pipe *out;
};

struct pipe pipe_new(size_t capacity);
void pipe_reset(struct pipe *pipe);
struct transport pipe_transport(struct pipe_end *end);
