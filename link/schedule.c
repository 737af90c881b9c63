#include "link/schedule.h"

#include <stdbool.h>
#include <sys/param.h>

#include "common/require.h"

static bool precedes(struct appointment one, struct appointment other) {
    return one.time != other.time ? one.time < other.time : one.order < other.order;
}

void schedule_add(struct schedule *schedule, int64_t time, void *item) {
    if (schedule->size == schedule->capacity) {
        schedule->capacity = 2 * schedule->capacity + 1024;
        schedule->heap = require_memory(
            reallocarray(schedule->heap, schedule->capacity, sizeof *schedule->heap));
    }
    struct appointment *heap = schedule->heap;
    struct appointment added = {time, schedule->added++, item};
    size_t place = schedule->size++;
    for (; place > 0 && precedes(added, heap[(place - 1) / 2]); place = (place - 1) / 2) {
        heap[place] = heap[(place - 1) / 2];
    }
    heap[place] = added;
}

int64_t schedule_next(const struct schedule *schedule) {
    return schedule->size > 0 ? schedule->heap[0].time : INT64_MAX;
}

static int64_t deadline_under(const struct schedule *schedule, size_t place, int64_t deadline,
                              int64_t (*patience)(const void *item)) {
    if (place >= schedule->size || schedule->heap[place].time >= deadline) {
        return deadline;
    }
    deadline = MIN(deadline, schedule->heap[place].time + patience(schedule->heap[place].item));
    deadline = deadline_under(schedule, 2 * place + 1, deadline, patience);
    return deadline_under(schedule, 2 * place + 2, deadline, patience);
}

int64_t schedule_deadline(const struct schedule *schedule, int64_t (*patience)(const void *item)) {
    return deadline_under(schedule, 0, INT64_MAX, patience);
}

void *schedule_take(struct schedule *schedule) {
    struct appointment *heap = schedule->heap;
    void *first = heap[0].item;
    struct appointment moved = heap[--schedule->size];
    size_t place = 0;
    for (size_t child; (child = 2 * place + 1) < schedule->size; place = child) {
        child += child + 1 < schedule->size && precedes(heap[child + 1], heap[child]);
        if (!precedes(heap[child], moved)) {
            break;
        }
        heap[place] = heap[child];
    }
    heap[place] = moved;
    return first;
}
