/* Joins ngtcp2 to TLS: handshake messages, transport parameters and secrets. */
#pragma once

#include "quic/session.h"

void handshake_set_callbacks(ngtcp2_callbacks *callbacks);
/* Call once the session has its ngtcp2 connection. */
void handshake_begin(struct session *session);
