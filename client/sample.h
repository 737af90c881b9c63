/* A sample holds a lane, loads a page on it, and prints a row. */
#pragma once

#include "client/job.h"

void sample_start(const struct job *job);
/* Ends the sample that only holds this lane, if there is one. */
void sample_release(uint32_t lane);
/* Call after each turn of the loop. It starts the requests that are due, ends the samples that are
 * done or out of time, and prints those whose report from the server is complete. */
void samples_tend(void);
bool samples_in_flight(void);
bool samples_all_succeeded(void);
