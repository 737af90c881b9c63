/* TCP hands a device many segments as one frame, a burst. This cuts a burst into smaller frames. */
#pragma once

#include <sys/uio.h>

#include "link/frame.h"

#define LARGEST_HEADERS 256

struct burst {
    size_t header_bytes; /* from the virtio header to the end of TCP's */
    size_t segment_bytes;
    size_t segments; /* 1 for a frame that is no burst */
    size_t size;
    const uint8_t *frame;
};

struct burst burst_of(const uint8_t *frame, size_t size);
/* What one segment takes on the wire. */
size_t burst_wire_bytes(const struct burst *burst, size_t segment);
/* Whether it is the last, and not full. A response ends with such a segment. */
bool burst_is_short(const struct burst *burst, size_t segment);
/* A frame of `count` segments from `first` on: its headers, written to `headers`, and its data. */
void burst_cut(const struct burst *burst, size_t first, size_t count,
               uint8_t headers[LARGEST_HEADERS], struct iovec parts[2]);
