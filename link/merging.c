#include "link/merging.h"

/* One ACK covers a whole merged frame, so the sender answers it with a burst. A frame holds at most
 * 1/32 of the queue's packets, so that this burst does not overflow the queue. */
#define QUEUE_PER_SEGMENT 32

bool merging_allows(struct merging *merging, const struct shape *shape, struct passage passage,
                    int64_t frame_leave, size_t frame_segments) {
    if (passage.fate != DELIVERED) {
        /* TCP's loss recovery depends on the number of ACKs. So after a drop, merge nothing until
         * as many segments as the queue holds have been delivered. */
        merging->in_a_row = -shape->queue;
        return false;
    }
    bool follows = passage.leave - merging->last_leave < shape->merge_within;
    merging->in_a_row = follows || merging->in_a_row < 0 ? merging->in_a_row + 1 : 0;
    merging->last_leave = passage.leave;
    return merging->in_a_row > shape->merge_after &&
           passage.leave - frame_leave < shape->merge_within &&
           (long)frame_segments < shape->queue / QUEUE_PER_SEGMENT;
}
