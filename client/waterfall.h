/* The times of every connection and request of a sample, for a trace. */
#pragma once

#include "client/pool.h"

/* The caller frees the text. Times are in nanoseconds, and 0 where they were not reached. */
char *waterfall_as_json(const struct pool *pool);
