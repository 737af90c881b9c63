/* The link may make up only for lag that is certain. Times are small, made-up numbers. */
#include <assert.h>

#include "common/lag.h"

static const struct cause long_ago = {.ended_at = 100, .lag = 7};
static const struct loop_times punctual = {
    .quiet_at = 9000, .woke_at = 10000, .due_at = 10000, .busy_for = 20};

static void expect(struct packet_lag lag, int64_t certain, int64_t possible) {
    assert(lag.certain == certain && lag.possible == possible);
}

int main(void) {
    struct cause delivery = {.ended_at = 10010, .lag = 300};
    struct cause call = {.ended_at = 9995, .lag = 500};
    struct cause running_call = {.ended_at = INT64_MAX, .lag = 500};

    /* With one possible cause, a packet is as late as its cause, plus its wait to be read. */
    expect(lag_of_packet(10030, 0, &punctual, delivery, long_ago), 320, 320);
    expect(lag_of_packet(10030, 0, &punctual, long_ago, call), 535, 535);
    expect(lag_of_packet(10030, 0, &punctual, long_ago, running_call), 500, 500);

    /* With two, only the smaller is certain. */
    expect(lag_of_packet(10030, 0, &punctual, delivery, call), 320, 535);

    /* A call whose packets have all been read is no cause. */
    expect(lag_of_packet(10030, 10005, &punctual, delivery, call), 320, 320);

    /* A timer's packet is never hurried, however long ago its program last wrote. */
    expect(lag_of_packet(10030, 0, &punctual, long_ago, long_ago), 0, 37);

    /* Nor is the time that the link slept through, in which TCP may have been pacing. */
    struct cause early_call = {.ended_at = 9100, .lag = 0};
    expect(lag_of_packet(10030, 0, &punctual, long_ago, early_call), 50, 50);

    /* A link that was stalled cannot tell when the packet came, and says so. */
    struct loop_times stalled = punctual;
    stalled.due_at = 9050;
    expect(lag_of_packet(10030, 0, &stalled, long_ago, early_call), 50, 930);
}
