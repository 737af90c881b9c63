/* A TUN device with Ethernet frames. One pair carries every lane of a placement. */
#pragma once

#include "common/loop.h"
#include "link/frame.h"

#define MOST_REFUSED 500 /* what fits the kernel's smallest limit on a filter */

struct device {
    struct watcher watcher;
    enum direction direction; /* of the frames that are read from it */
    struct device *opposite;
    bool written; /* since it was last read, so TCP may have answered */
    int64_t emptied_at;
    uint32_t refused[MOST_REFUSED]; /* lanes */
    size_t refused_count;
};

/* TCP hands it several segments as one frame. */
void device_open(struct device *device, const char *name);
/* While a lane is refused, TCP is told that the device's queue is full. */
void device_refuse(struct device *device, uint32_t lane);
void device_accept(struct device *device, uint32_t lane);
