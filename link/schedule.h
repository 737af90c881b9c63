/* The packets in transit on all lanes, in the order in which they are due. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct appointment {
    int64_t time;
    uint64_t order; /* among those of one time */
    void *item;
};

struct schedule {
    struct appointment *heap;
    size_t size;
    size_t capacity;
    uint64_t added;
};

void schedule_add(struct schedule *schedule, int64_t time, void *item);
/* INT64_MAX when it is empty. */
int64_t schedule_next(const struct schedule *schedule);
/* The latest time at which no item has waited for longer than its own `patience`. */
int64_t schedule_deadline(const struct schedule *schedule, int64_t (*patience)(const void *item));
void *schedule_take(struct schedule *schedule);
