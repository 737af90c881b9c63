/* Decides which segments of a long transfer are delivered as one frame, as a network card would.
 *
 * That saves most of the work for each packet. A merged frame is delivered when its first segment
 * is due, so the sender hears its ACK when it would have heard the first one. The segments that it
 * then sends wait at the bottleneck, and leave when they would have. The first segments of a flight
 * and the last of a response are never merged, so that times are taken on exact packets. */
#pragma once

#include "link/model.h"

struct merging {
    int64_t last_leave;
    long in_a_row; /* segments that have left close behind one another */
};

/* Call for each segment in turn. Returns whether it may join the frame before it, which is due at
 * `frame_leave` and has `frame_segments`. */
bool merging_allows(struct merging *merging, const struct shape *shape, struct passage passage,
                    int64_t frame_leave, size_t frame_segments);
