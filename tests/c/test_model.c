/* The link's model, on a made-up clock. */
#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "common/clock.h"
#include "link/model.h"

#define FRAME 1250 /* 10 ms at 1 Mbit */
#define DRAWS 100000

static const struct shape slow = {
    .delay = 50 * MILLISECOND, .bytes_per_second = 125000, .queue = 1000};
static struct pipe pipe;

static void start(struct shape shape, uint64_t seed) {
    pipe_shape(&pipe, shape);
    pipe_restart(&pipe, seed);
}

static void packets_wait_out_the_delay_and_then_each_other(void) {
    start(slow, 1);
    assert(pipe_send(&pipe, 0, FRAME).leave == 60 * MILLISECOND);
    assert(pipe_send(&pipe, 0, FRAME).leave == 70 * MILLISECOND);
    assert(pipe_send(&pipe, 15 * MILLISECOND, FRAME).leave == 80 * MILLISECOND);
    assert(pipe_send(&pipe, SECOND, FRAME).leave == SECOND + 60 * MILLISECOND);
}

static void a_lost_packet_takes_no_link_time(void) {
    struct shape shape = slow;
    shape.loss_per_billion = 100000000;
    shape.queue = DRAWS;
    start(shape, 2);
    int64_t delivered = 0;
    for (int sent = 0; sent < DRAWS; sent++) {
        struct passage passage = pipe_send(&pipe, 0, FRAME);
        if (passage.fate == DELIVERED) {
            assert(passage.leave == shape.delay + ++delivered * 10 * MILLISECOND);
        }
    }
    assert(labs(delivered - DRAWS * 9 / 10) < 400);
}

static void bursts_have_their_mean_length_and_share_from_the_first_packet(void) {
    struct shape shape = slow;
    shape.loss_per_billion = 200000000;
    shape.burst_start_per_billion = 62500000;
    shape.burst_end_per_billion = 250000000;
    long lost = 0, bursts = 0, lost_first = 0;
    start(shape, 3);
    for (long sent = 0, was_lost = false; sent < DRAWS; sent++) {
        bool is_lost = pipe_send(&pipe, sent * SECOND, FRAME).fate == LOST;
        lost += is_lost;
        bursts += is_lost && !was_lost;
        was_lost = is_lost;
    }
    for (uint64_t seed = 0; seed < DRAWS; seed++) {
        pipe_restart(&pipe, seed);
        lost_first += pipe_send(&pipe, 0, FRAME).fate == LOST;
    }
    assert(labs(lost - DRAWS / 5) < DRAWS / 100 && labs(lost_first - DRAWS / 5) < DRAWS / 200);
    assert(fabs((double)lost / bursts - 4) < 0.2);
}

static uint64_t losses_of(uint64_t seed) {
    struct shape shape = slow;
    shape.loss_per_billion = 500000000;
    start(shape, seed);
    uint64_t pattern = 0;
    for (int sent = 0; sent < 64; sent++) {
        pattern = pattern << 1 | (pipe_send(&pipe, 0, FRAME).fate == LOST);
    }
    return pattern;
}

static void a_seed_repeats_and_its_neighbour_does_not(void) {
    assert(losses_of(7) == losses_of(7));
    assert(abs(__builtin_popcountll(losses_of(7) ^ losses_of(8)) - 32) < 16);
}

static void a_routers_queue_counts_only_packets_at_the_bottleneck(void) {
    struct shape shape = slow;
    shape.queue = 2;
    start(shape, 1);
    for (int sent = 0; sent < 20; sent++) {
        assert(pipe_send(&pipe, sent * 10 * MILLISECOND, FRAME).fate == DELIVERED);
    }
    assert(pipe_send(&pipe, SECOND, FRAME).fate == DELIVERED);
    assert(pipe_send(&pipe, SECOND, FRAME).fate == DELIVERED);
    assert(pipe_send(&pipe, SECOND, FRAME).fate == OVERFLOWED);
    assert(pipe_send(&pipe, SECOND + 10 * MILLISECOND, FRAME).fate == DELIVERED);
}

static void a_senders_queue_counts_delayed_packets_too(void) {
    struct shape shape = slow;
    shape.queue = 2;
    shape.at_sender = true;
    start(shape, 1);
    pipe_send(&pipe, 0, FRAME);
    assert(!pipe_is_full(&pipe, 0));
    pipe_send(&pipe, 20 * MILLISECOND, FRAME);
    assert(pipe_is_full(&pipe, 59 * MILLISECOND));
    assert(!pipe_is_full(&pipe, 60 * MILLISECOND));
}

static double deviation_of_lone_packets(struct shape shape) {
    start(shape, 3);
    double sum = 0, squares = 0;
    for (int64_t now = 0; now < DRAWS * SECOND; now += SECOND) {
        double excess = (double)(pipe_send(&pipe, now, 0).leave - now - shape.delay) / shape.jitter;
        sum += excess;
        squares += excess * excess;
    }
    assert(fabs(sum / DRAWS) < 0.03);
    return sqrt(squares / DRAWS);
}

static void jitter_follows_its_table_and_never_reorders(void) {
    struct shape shape = slow;
    shape.jitter = 10 * MILLISECOND;
    assert(fabs(deviation_of_lone_packets(shape) - 1 / sqrt(3)) < 0.01);

    struct distribution *table = malloc(sizeof *table + 2 * sizeof *table->values);
    table->size = 2;
    table->values[0] = -2 * DISTRIBUTION_SCALE;
    table->values[1] = 2 * DISTRIBUTION_SCALE;
    shape.distribution = table;
    assert(fabs(deviation_of_lone_packets(shape) - 2) < 1e-9);

    start(shape, 4);
    for (int64_t now = 0, last = 0; now < SECOND; now += MILLISECOND) {
        int64_t leave = pipe_send(&pipe, now, 1).leave;
        assert(leave > last);
        last = leave;
    }
    free(table);
}

int main(void) {
    packets_wait_out_the_delay_and_then_each_other();
    a_lost_packet_takes_no_link_time();
    bursts_have_their_mean_length_and_share_from_the_first_packet();
    a_seed_repeats_and_its_neighbour_does_not();
    a_routers_queue_counts_only_packets_at_the_bottleneck();
    a_senders_queue_counts_delayed_packets_too();
    jitter_follows_its_table_and_never_reorders();
}
