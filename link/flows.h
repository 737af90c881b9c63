/* Tells the packets of the sample that holds a lane from those that earlier samples left behind. */
#pragma once

#include "link/frame.h"

#define REMEMBERED_FLOWS 128

/* The latest flows on one lane, each with the sample that opened it. */
struct flows {
    size_t seen;
    struct flow {
        uint32_t sample;
        uint16_t client_port;
        uint8_t protocol;
    } ring[REMEMBERED_FLOWS];
};

/* The sample that this packet belongs to. A new flow belongs to `current`. */
uint32_t flows_owner(struct flows *flows, const struct frame_facts *packet, uint32_t current);
