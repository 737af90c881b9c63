/* A sample holds a lane, times a connection on it, and prints a row. */
#pragma once

#include "client/job.h"

void sample_start(const struct job *job);
/* Ends the samples that have run out of time, and prints those whose report from the server is
 * complete. */
void samples_tend(void);
bool samples_in_flight(void);
bool samples_all_succeeded(void);
