/* The server's side of HTTP/3: answers GET /bytes/N with N bytes. */
#pragma once

#include <sys/queue.h>

#include "quic/session.h"

struct http3_responder {
    struct session session; /* first, so that callbacks can cast it to this struct */
    LIST_HEAD(, exchange) exchanges;
};

/* Sets the session's `http_callbacks`. */
void responder_begin(struct http3_responder *responder);
void responder_free(struct http3_responder *responder);
