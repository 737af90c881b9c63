#include "link/shapes.h"

#include "common/lane.h"
#include "common/options.h"
#include "common/require.h"
#include "link/distribution.h"

uint32_t shapes_read(char *line, struct shape shapes[DIRECTIONS]) {
    long lane = LANES, rates[DIRECTIONS] = {0};
    const char *table = NULL;
    struct shape shape = {0};
    const struct program_option options[] = {
        {"lane", .number = &lane},
        {"delay", .number = &shape.delay},
        {"jitter", .number = &shape.jitter},
        {"distribution", .text = &table},
        {"up", .number = &rates[UP]},
        {"down", .number = &rates[DOWN]},
        {"loss", .number = &shape.loss_per_billion},
        {"burst-start", .number = &shape.burst_start_per_billion},
        {"burst-end", .number = &shape.burst_end_per_billion},
        {"queue", .number = &shape.queue},
        {"merge-within", .number = &shape.merge_within},
        {"merge-after", .number = &shape.merge_after},
        {"at-sender", .flag = &shape.at_sender},
        {0},
    };
    options_require_line(options, line);
    if (lane >= LANES || shape.queue == 0 || rates[UP] == 0 || rates[DOWN] == 0) {
        errx(EXIT_USAGE, "a shape needs a lane, a queue and both rates");
    }
    shape.distribution = table != NULL ? distribution_at(table) : NULL;
    for (enum direction direction = 0; direction < DIRECTIONS; direction++) {
        shapes[direction] = shape;
        shapes[direction].bytes_per_second = rates[direction];
    }
    return lane;
}

void shapes_print(uint32_t lane, const struct shape *up, const struct shape *down) {
    printf("{\"lane\": %u, \"delay\": %ld, \"jitter\": %ld, \"up\": %ld, \"down\": %ld, "
           "\"loss\": %ld, \"burst-start\": %ld, \"burst-end\": %ld, \"queue\": %ld}\n",
           lane, up->delay, up->jitter, up->bytes_per_second, down->bytes_per_second,
           up->loss_per_billion, up->burst_start_per_billion, up->burst_end_per_billion, up->queue);
}
