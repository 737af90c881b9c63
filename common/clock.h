/* Every time in the C programs is a count of nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

static inline int64_t nanoseconds(struct timespec time) {
    return time.tv_sec * SECOND + time.tv_nsec;
}

static inline int64_t clock_read(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return nanoseconds(time);
}

static inline int64_t clock_now(void) {
    return clock_read(CLOCK_MONOTONIC);
}

/* The kernel stamps packets by the wall clock. */
static inline int64_t clock_from_real(struct timespec stamp) {
    int64_t age = clock_read(CLOCK_REALTIME) - nanoseconds(stamp);
    return clock_now() - age;
}

static inline int64_t clock_cpu(void) {
    return clock_read(CLOCK_THREAD_CPUTIME_ID);
}
