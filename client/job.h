/* The testbed's jobs, and when each may start. A job is one try at one sample. */
#pragma once

#include "common/address.h"
#include <stdint.h>

#include "client/page.h"
#include "tls/profile.h"

struct job {
    struct profile *profile;
    union address source;
    union address destination;
    const struct page *page;
    long size; /* of every response's body; 0 with a page from a file */
    long seed;
    long timeout;    /* one for all jobs in flight together, so that they expire in order */
    long start;      /* on the monotonic clock */
    long round_trip; /* of the link, or 0 if it is not known */
    bool ignores_slow_start;
    long gap;            /* how long after it the next job may start */
    bool only_holds;     /* makes no connection, and holds the lane for others until released */
    bool fetches_ticket; /* a full handshake, whose ticket later jobs resume with */
    bool prints_waterfall;
};

/* From a file if `path` is given. Otherwise `requests` in a row, or none at size 0. */
void job_choose_page(struct job *job, const char *path, long requests);

void jobs_add_line(char *line);
/* INT64_MAX when no job waits. */
int64_t jobs_next_start(void);
struct job jobs_take(int64_t now);
