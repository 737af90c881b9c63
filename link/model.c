#include "link/model.h"

#include <sys/param.h>

#include "common/clock.h"
#include "common/require.h"

#define BILLION 1000000000

/* SplitMix64 */
static uint64_t draw(struct pipe *pipe) {
    uint64_t value = pipe->random += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

static bool happens(struct pipe *pipe, long per_billion) {
    return draw(pipe) % BILLION < (uint64_t)per_billion;
}

static bool draw_loss(struct pipe *pipe) {
    const struct shape *shape = &pipe->shape;
    if (shape->burst_end_per_billion == 0) {
        return happens(pipe, shape->loss_per_billion);
    }
    bool lost = pipe->in_burst;
    pipe->in_burst = lost ? !happens(pipe, shape->burst_end_per_billion)
                          : happens(pipe, shape->burst_start_per_billion);
    return lost;
}

static int64_t draw_delay(struct pipe *pipe) {
    const struct shape *shape = &pipe->shape;
    if (shape->jitter == 0) {
        return shape->delay;
    }
    if (shape->distribution == NULL) {
        return shape->delay - shape->jitter + (int64_t)(draw(pipe) % (2 * shape->jitter));
    }
    int64_t deviation = shape->distribution->values[draw(pipe) % shape->distribution->size];
    return shape->delay + shape->jitter * deviation / DISTRIBUTION_SCALE;
}

void pipe_shape(struct pipe *pipe, struct shape shape) {
    pipe->shape = shape;
    pipe->leave_times =
        require_memory(reallocarray(pipe->leave_times, shape.queue, sizeof(int64_t)));
    pipe_restart(pipe, 0);
}

void pipe_restart(struct pipe *pipe, uint64_t seed) {
    *pipe = (struct pipe){.shape = pipe->shape, .leave_times = pipe->leave_times, .random = seed};
    /* Seeds that lie close together must not share a stretch of draws. */
    pipe->random = draw(pipe);
    /* A sample may start within a burst, or its first packets would be lost too rarely. */
    const struct shape *shape = &pipe->shape;
    pipe->in_burst = shape->burst_end_per_billion != 0 && happens(pipe, shape->loss_per_billion);
}

bool pipe_is_full(const struct pipe *pipe, int64_t time) {
    uint64_t queue = pipe->shape.queue;
    return pipe->admitted >= queue && pipe->leave_times[pipe->admitted % queue] > time;
}

struct passage pipe_send(struct pipe *pipe, int64_t now, size_t bytes) {
    const struct shape *shape = &pipe->shape;
    if (draw_loss(pipe)) {
        return (struct passage){.fate = LOST};
    }
    int64_t delay = draw_delay(pipe);
    pipe->last_arrival = MAX(now + MAX(delay, 0), pipe->last_arrival);
    if (!shape->at_sender && pipe_is_full(pipe, pipe->last_arrival)) {
        return (struct passage){.fate = OVERFLOWED};
    }
    int64_t transmission = (int64_t)bytes * SECOND / shape->bytes_per_second;
    pipe->last_leave = MAX(pipe->last_arrival, pipe->last_leave) + transmission;
    pipe->leave_times[pipe->admitted++ % shape->queue] = pipe->last_leave;
    return (struct passage){DELIVERED, pipe->last_leave};
}
