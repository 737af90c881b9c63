/* The client's side of HTTP/3: sends GET /bytes/N, and counts each response. */
#pragma once

#include <sys/queue.h>

#include "client/connection.h"
#include "quic/session.h"

struct requester {
    struct session session; /* first, so that callbacks can cast it to this struct */
    /* Gets FIRST_BYTE and RESPONSE_DONE, and FAILED if a stream closes before its response ends. */
    void (*hear)(struct requester *requester, enum connection_event event, struct fetch *fetch);
    TAILQ_HEAD(, request) waiting, sent;
};

/* Sets the session's `http_callbacks`. */
void requester_begin(struct requester *requester);
void requester_add(struct requester *requester, struct fetch *fetch);
/* Submits the waiting requests once the handshake is done, up to the server's stream limit. */
void requester_submit(struct requester *requester);
void requester_free(struct requester *requester);
