/* Packet protection (RFC 9001, section 5) on libcrypto, in the form that ngtcp2 calls. */
#pragma once

#include <ngtcp2/ngtcp2.h>
#include <stdbool.h>

/* Call once for each connection. `cipher` is the IANA name of the suite that TLS will agree on. */
void protection_begin(ngtcp2_conn *connection, const char *cipher);
/* `id` is the Destination Connection ID of the client's Initial packets. */
void protection_use_initial_keys(ngtcp2_conn *connection, const ngtcp2_cid *id);
/* Installs the keys of one direction at the handshake or the 1-RTT level. */
bool protection_use_secret(ngtcp2_conn *connection, ngtcp2_encryption_level level, bool to_send,
                           const uint8_t *secret, size_t size);
void protection_set_callbacks(ngtcp2_callbacks *callbacks);

/* Writes a Retry packet with its integrity tag. Returns its size. */
size_t protection_write_retry(uint8_t *packet, size_t capacity, const ngtcp2_pkt_hd *initial,
                              const ngtcp2_cid *new_id, const uint8_t *token, size_t token_size);
