/* Counts the datagrams that send data again. ngtcp2 does not, so each packet is read as it is
 * sealed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct resends {
    uint32_t count;
    uint64_t tls_reached[5]; /* by a long header's type, and last for a short header */
    /* In the datagram that is being written */
    int64_t old_stream_bytes;
    bool has_old_tls;
};

void resends_begin_datagram(struct resends *resends);
void resends_note_new_stream_bytes(size_t size);
/* Does nothing unless a datagram has begun. */
void resends_note_packet(uint8_t first_byte, const uint8_t *frames, size_t size);
void resends_end_datagram(void);
