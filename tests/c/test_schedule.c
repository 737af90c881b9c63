/* Whatever goes in, the earliest comes out first, and equals keep their order. */
#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

#include "link/schedule.h"

#define ITEMS 5000

static int64_t patience(const void *item) {
    return *(const int64_t *)item * 7 % 23;
}

static int64_t deadline_of_all(const struct schedule *schedule) {
    int64_t least = INT64_MAX;
    for (size_t place = 0; place < schedule->size; place++) {
        least = MIN(least, schedule->heap[place].time + patience(schedule->heap[place].item));
    }
    return least;
}

int main(void) {
    static int64_t times[ITEMS];
    static struct schedule schedule;
    srand(1);
    int64_t *last = NULL;
    for (int added = 0, taken = 0; taken < ITEMS;) {
        if (added < ITEMS && (added == taken || rand() % 3 != 0)) {
            times[added] = (last != NULL ? *last : 0) + rand() % 50;
            schedule_add(&schedule, times[added], &times[added]);
            added++;
            continue;
        }
        int64_t due = schedule_next(&schedule);
        assert(schedule_deadline(&schedule, patience) == deadline_of_all(&schedule));
        int64_t *first = schedule_take(&schedule);
        assert(*first == due);
        assert(last == NULL || *first > *last || (*first == *last && first > last));
        last = first;
        taken++;
    }
    assert(schedule_next(&schedule) == INT64_MAX &&
           schedule_deadline(&schedule, patience) == INT64_MAX);
}
