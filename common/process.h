/* What client, server and link all do to start, and on each turn of their loops. */
#pragma once

#include <stdint.h>

#include "common/options.h"

extern const struct program_option process_options[];

/* Whether the testbed started this program, rather than a person. */
bool process_is_managed(void);

/* Opens the lanes and gives up every privilege. Call it before reading any file of the user's. */
void process_drop_privileges(void);
void process_say_ready(void);
/* One turn of the event loop, which ends at `deadline` at the latest. */
void process_turn(int64_t deadline);
