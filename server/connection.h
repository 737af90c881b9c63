/* Serves connections, and reports on each in its lane. */
#pragma once

#include "common/address.h"
#include "tls/profile.h"

void connection_serve(int socket, const struct profile *profile, union address peer);
/* Aborts the connections of samples that have ended, since the client's reset may be lost. */
void connections_abort_finished(void);
