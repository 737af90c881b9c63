/* Loads a job's page: starts each request when its turn comes, and times it. */
#pragma once

#include "client/job.h"
#include "client/row.h"

struct load;

/* `end` is called once, from the event loop, if the load completes or fails by itself. */
struct load *load_start(const struct job *job, struct lane *lane,
                        void (*end)(void *owner, const char *status), void *owner);
int64_t load_started_at(const struct load *load);
/* Stops the load, and writes what was measured. */
void load_stop(struct load *load, struct row *row);
/* Between turns of the event loop: closes the connections, and completes the row. */
void load_free(struct load *load, struct row *row);

/* When the next pause of any load ends, or INT64_MAX. */
int64_t loads_next_start(void);
void loads_start_due(void);
