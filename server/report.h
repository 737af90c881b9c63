/* Tells the client's program what the server saw, for samples whose client is the user's. */
#pragma once

#include "common/lane.h"
#include "tls/tls.h"

/* Counts the connection. The report keeps the first handshake of a sample. */
void report_handshake(struct lane *lane, const struct tls_facts *facts, long bytes_up,
                      long bytes_down);
/* After TLS_FAILED. It ends the program if the client was the testbed's own. */
void report_tls_failure(struct lane *lane);
