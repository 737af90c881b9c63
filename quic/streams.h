/* Joins ngtcp2's streams to nghttp3. */
#pragma once

#include "quic/session.h"

void streams_set_callbacks(ngtcp2_callbacks *callbacks);
/* Writes one datagram, with as much HTTP/3 data as QUIC allows. Returns its size, 0 if there is
 * nothing to send, or an ngtcp2 error. */
ngtcp2_ssize streams_write(struct session *session, uint8_t *datagram, size_t capacity,
                           int64_t now);

nghttp3_nv header_field(const char *name, const char *value);
