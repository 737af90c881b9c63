/* The testbed sends a line for each lane that it shapes, and checks the line that comes back. */
#pragma once

#include "link/frame.h"
#include "link/model.h"

/* Returns the lane's number. */
uint32_t shapes_read(char *line, struct shape shapes[DIRECTIONS]);
void shapes_print(uint32_t lane, const struct shape *up, const struct shape *down);
