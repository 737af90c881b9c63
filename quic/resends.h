/* Counts the datagrams that retransmit CRYPTO or STREAM data. ngtcp2 has no such counter, so we
 * parse each packet just before it is encrypted. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct resends {
    uint32_t count;
    uint64_t tls_reached[5]; /* highest CRYPTO offset sent, by long header type; [4] is 1-RTT */
    /* In the datagram that is being written */
    int64_t old_stream_bytes;
    bool has_old_tls;
};

void resends_begin_datagram(struct resends *resends);
void resends_note_new_stream_bytes(size_t size);
/* Does nothing outside resends_begin_datagram() and resends_end_datagram(). */
void resends_note_packet(uint8_t first_byte, const uint8_t *frames, size_t size);
void resends_end_datagram(void);
