/* Joins ngtcp2's streams to nghttp3. */
#pragma once

#include "quic/session.h"

void streams_set_callbacks(ngtcp2_callbacks *callbacks);
/* Writes a datagram with as much of HTTP's data as may go. Returns what ngtcp2 returns. */
ngtcp2_ssize streams_write(struct session *session, uint8_t *datagram, size_t capacity,
                           int64_t now);

nghttp3_nv header_field(const char *name, const char *value);
