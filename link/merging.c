#include "link/merging.h"

/* CUBIC judges when to leave slow start from the first eight ACKs of each flight. */
#define NEVER_MERGED 32
/* A merged frame makes the sender burst, which must not be what fills the queue. */
#define QUEUE_PER_SEGMENT 32

bool merging_allows(struct merging *merging, const struct shape *shape, struct passage passage,
                    int64_t frame_leave, size_t frame_segments) {
    if (passage.fate != DELIVERED) {
        /* Recovery counts ACKs, so nothing is merged until the queue's worth behind it has left. */
        merging->in_a_row = -shape->queue;
        return false;
    }
    bool follows = passage.leave - merging->last_leave < shape->merge_within;
    merging->in_a_row = follows || merging->in_a_row < 0 ? merging->in_a_row + 1 : 0;
    merging->last_leave = passage.leave;
    return merging->in_a_row > NEVER_MERGED && passage.leave - frame_leave < shape->merge_within &&
           (long)frame_segments < shape->queue / QUEUE_PER_SEGMENT;
}
