/* The testbed's jobs, and when each may start. A job is one try at one sample. */
#pragma once

#include <netinet/in.h>
#include <stdint.h>

#include "tls/profile.h"

struct job {
    struct profile *profile;
    struct sockaddr_in source;
    struct sockaddr_in destination;
    long size; /* of the response's body; 0 sends no request */
    long seed;
    long timeout;        /* one for all jobs in flight together, so that they expire in order */
    long start;          /* on the monotonic clock */
    long gap;            /* how long after it the next job may start */
    bool only_holds;     /* makes no connection, and holds the lane for others until the timeout */
    bool fetches_ticket; /* a full handshake, whose ticket later jobs resume with */
};

void jobs_add_line(char *line);
/* INT64_MAX when no job waits. */
int64_t jobs_next_start(void);
struct job jobs_take(int64_t now);
