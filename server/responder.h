/* Turns the bytes that a client sends into the bytes of the answers, in one version of HTTP. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct output {
    const char *data; /* valid until the next call of any responder */
    size_t size;
};

struct responder {
    void *(*create)(void);
    /* Call only while there is no output. Returns how many bytes it took. */
    size_t (*feed)(void *session, const char *data, size_t size);
    struct output (*output)(void *session);
    void (*note_sent)(void *session, size_t size);
    /* Whether to close the connection once there is no more output. */
    bool (*is_over)(void *session);
    void (*free)(void *session);
};

extern const struct responder http1_responder, http2_responder;
