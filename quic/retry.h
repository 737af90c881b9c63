/* Retry: a server makes the client prove its address before it answers the hello. */
#pragma once

#include "quic/session.h"

/* Writes the Retry that answers `initial`, in at most SMALLEST_DATAGRAM bytes. Returns its size. */
size_t retry_write(uint8_t *datagram, const ngtcp2_pkt_hd *initial, const void *peer,
                   size_t peer_size);
/* Whether `initial` carries a Retry token that this server issued to this peer. */
bool retry_check(const ngtcp2_pkt_hd *initial, const void *peer, size_t peer_size,
                 ngtcp2_cid *original_id);
