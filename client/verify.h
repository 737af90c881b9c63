#pragma once

#include "client/job.h"

/* Ends the program unless the handshake did exactly what the job asked. */
void verify_handshake(const struct job *job, const struct tls_facts *facts, int64_t duration);
