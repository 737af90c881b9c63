#include "quic/resends.h"

#include <sys/param.h>

/* RFC 9000, section 19 */
enum frame {
    ACK = 0x02,
    CRYPTO = 0x06,
    STREAM = 0x08,
    HAS_LENGTH = 0x02,
    HAS_OFFSET = 0x04,
    NEW_CONNECTION_ID = 0x18,
    PATH_CHALLENGE = 0x1a,
    PATH_RESPONSE = 0x1b,
    FRAME_TYPES = 0x1f,
};

#define RESET_TOKEN_SIZE 16

/* How many variable-length integers each type of frame begins with. */
static const uint8_t leading_numbers[FRAME_TYPES] = {
    [ACK] = 2,
    [0x04] = 3,
    [0x05] = 2,
    [CRYPTO] = 1,
    [0x10] = 1,
    [0x11] = 2,
    [0x12] = 1,
    [0x13] = 1,
    [0x14] = 1,
    [0x15] = 2,
    [0x16] = 1,
    [0x17] = 1,
    [NEW_CONNECTION_ID] = 3,
    [0x19] = 1,
};

static struct resends *current;

struct reader {
    const uint8_t *data;
    size_t at, size;
};

/* Reads `count` variable-length integers, and returns the last. */
static uint64_t read_numbers(struct reader *reader, uint64_t count) {
    uint64_t number = 0;
    for (; count > 0 && reader->at < reader->size; count--) {
        size_t end = MIN(reader->at + (1 << (reader->data[reader->at] >> 6)), reader->size);
        for (number = reader->data[reader->at++] & 0x3f; reader->at < end; reader->at++) {
            number = number << 8 | reader->data[reader->at];
        }
    }
    return number;
}

static void read_frame(struct reader *reader, uint64_t *tls_reached) {
    uint8_t type = reader->data[reader->at++];
    uint64_t number = read_numbers(reader, type < FRAME_TYPES ? leading_numbers[type] : 0);
    uint64_t size = 0;
    if (type == ACK) {
        read_numbers(reader, 1 + 2 * read_numbers(reader, 1));
    } else if (type == CRYPTO) {
        size = read_numbers(reader, 1);
        current->has_old_tls |= number < *tls_reached;
        *tls_reached = MAX(*tls_reached, number + size);
    } else if ((type & ~7) == STREAM) {
        read_numbers(reader, type & HAS_OFFSET ? 2 : 1);
        size = type & HAS_LENGTH ? read_numbers(reader, 1) : reader->size - reader->at;
        current->old_stream_bytes += size;
    } else if (type == NEW_CONNECTION_ID) {
        size = number + RESET_TOKEN_SIZE;
    } else if (type == PATH_CHALLENGE || type == PATH_RESPONSE) {
        size = sizeof(uint64_t);
    }
    reader->at += size;
}

void resends_begin_datagram(struct resends *resends) {
    current = resends;
    current->old_stream_bytes = 0;
    current->has_old_tls = false;
}

void resends_note_new_stream_bytes(size_t size) {
    current->old_stream_bytes -= size;
}

void resends_note_packet(uint8_t first_byte, const uint8_t *frames, size_t size) {
    size_t level = first_byte & 0x80 ? first_byte >> 4 & 3 : 4;
    for (struct reader reader = {frames, 0, size}; current != NULL && reader.at < size;) {
        read_frame(&reader, &current->tls_reached[level]);
    }
}

void resends_end_datagram(void) {
    current->count += current->has_old_tls || current->old_stream_bytes > 0;
    current = NULL;
}
