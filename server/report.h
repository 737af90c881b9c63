/* Tells the client's program what the server saw, for samples whose client is the user's. */
#pragma once

#include "common/lane.h"
#include "tls/tls.h"

/* Counts the connection. The report keeps the first handshake of a sample. */
void report_handshake(struct lane *lane, const struct tls_facts *facts, long bytes_up,
                      long bytes_down);
/* When a connection closes. `handshake_cpu` is 0 if its handshake was not done. */
void report_cpu(struct lane *lane, int64_t cpu, int64_t handshake_cpu);
/* After a protocol error. It ends the program if the client was the testbed's own. */
void report_failure(struct lane *lane, const char *protocol, const char *cause);
/* Whether `sample`, which a connection was accepted for, no longer holds the lane. */
bool sample_has_ended(const struct lane *lane, uint32_t sample);
