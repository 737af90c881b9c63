/* One direction of one lane, as netem would shape it. No I/O and no clock: the caller has both. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Values in one of iproute2's tables are standard deviations, times this. */
#define DISTRIBUTION_SCALE 8192

struct distribution {
    size_t size;
    int16_t values[];
};

struct shape {
    long delay;
    long jitter;
    const struct distribution *distribution; /* NULL is uniform */
    long bytes_per_second;
    long loss_per_billion;
    /* Gilbert and Elliott's model: the chances, after each packet, that a run of losses starts
     * and that it ends. If the second is 0, losses are independent. */
    long burst_start_per_billion, burst_end_per_billion;
    long queue;
    long merge_within; /* segments that leave within this time may be merged; see merging.h */
    long merge_after;  /* but only after this many in a row */
    bool at_sender;    /* the queue then also holds the packets that only wait out the delay */
};

struct pipe {
    struct shape shape;
    uint64_t random;
    bool in_burst;
    uint64_t admitted;
    int64_t *leave_times; /* a ring of the latest `queue` */
    int64_t last_arrival; /* at the bottleneck */
    int64_t last_leave;
};

enum fate {
    DELIVERED,
    LOST,
    OVERFLOWED
};

struct passage {
    enum fate fate;
    int64_t leave;
};

void pipe_shape(struct pipe *pipe, struct shape shape);
void pipe_restart(struct pipe *pipe, uint64_t seed);
/* At the sender nothing overflows: there the caller must have TCP hold its packets back while the
 * pipe is full, as netem does. */
struct passage pipe_send(struct pipe *pipe, int64_t now, size_t bytes);
bool pipe_is_full(const struct pipe *pipe, int64_t time);
