/* The connections of one sample. As in a browser, a request takes the first that is free. */
#pragma once

#include <sys/queue.h>

#include "client/connection.h"
#include "client/page.h"
#include "client/row.h"

#define MOST_PER_ORIGIN 6

struct pooled_connection {
    struct connection *connection;
    struct pool *pool;
    long number, origin, port;
    long in_flight;
    bool has_failed;
    struct handshake handshake;
};

struct pooled_request {
    struct fetch fetch;
    struct pooled_connection *carrier;        /* NULL while it waits */
    int64_t due, sent, first_byte, last_byte; /* counted as a row's times are */
    STAILQ_ENTRY(pooled_request) queue;
};

struct origin {
    STAILQ_HEAD(, pooled_request) waiting;
    long waiting_count;
    double pause_shift; /* from -1 to 1: how this sample varies the pauses before its requests */
    struct pooled_connection *connections[MOST_PER_ORIGIN];
};

struct pool {
    struct connection_settings settings; /* each connection gets its own port and owner */
    int64_t started_at;                  /* just before the first connection opened */
    const struct page *page;
    struct pooled_request *requests; /* in the page's order */
    struct origin *origins;
    struct pooled_connection **connections;
    long count;
};

void pool_begin(struct pool *pool, const struct connection_settings *settings,
                const struct page *page);
/* Opens a connection for a page without requests. */
void pool_connect(struct pool *pool);
/* Asks for `size` bytes as the page's request of this number. */
void pool_request(struct pool *pool, long number, long size);
/* Call when one of the origin's connections has become free. */
void pool_dispatch(struct pool *pool, long origin);
/* Closes every connection, and returns their retransmissions. */
uint32_t pool_end(struct pool *pool);

static inline int64_t pool_time(const struct pool *pool) {
    return pool->settings.clock->now - pool->started_at;
}
