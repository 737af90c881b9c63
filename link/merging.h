/* Decides which segments of a long transfer are delivered as one frame, as a network card would.
 *
 * Merging saves most of the CPU cost per packet. A frame is delivered when its first segment is
 * due, so its ACK comes when that segment's ACK would have. The sender's next segments then queue
 * at the bottleneck, and leave it at the same times as without merging. The first segments of a
 * flight and the last of a response are never merged, so times are taken on exact packets. */
#pragma once

#include "link/model.h"

struct merging {
    int64_t last_leave;
    long in_a_row; /* closely spaced segments so far; negative after a drop */
};

/* Call for each segment in order. Returns whether the segment may join the previous frame, which is
 * due at `frame_leave` and holds `frame_segments` segments. */
bool merging_allows(struct merging *merging, const struct shape *shape, struct passage passage,
                    int64_t frame_leave, size_t frame_segments);
