/* The client's side of HTTP/2, apart from all I/O. */
#pragma once

#include <nghttp2/nghttp2.h>

#include "client/connection.h"

struct http2_session {
    nghttp2_session *library;
    /* FAILED means that the server gave a request up. */
    void (*hear)(void *owner, enum connection_event event, struct fetch *fetch);
    void (*send)(void *owner, const void *data, size_t size);
    void *owner;
    const char *fault;
};

/* Set `hear`, `send` and `owner` first. */
void http2_begin(struct http2_session *session);
void http2_request(struct http2_session *session, const char *host, struct fetch *fetch);
/* Returns what is wrong with the server's bytes, or NULL. */
const char *http2_feed(struct http2_session *session, const char *data, size_t size);
/* Passes the frames that wait to `send`. Never call it from `hear`. */
void http2_flush(struct http2_session *session);
void http2_end(struct http2_session *session);
