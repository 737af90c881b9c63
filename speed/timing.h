/* Times operations in short interleaved batches, so changes in CPU speed affect all equally. */
#pragma once

#include "speed/algorithms.h"

/* Makes the algorithm's keys, and sizes a batch of each operation on each path. */
void timing_add(const struct algorithm *algorithm, int64_t batch_time);
/* Runs each batch once, and prints a line of JSON for each. */
void timing_run_round(long round);
