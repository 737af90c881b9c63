/* A frame as the devices carry it: a virtio header, then Ethernet and IP. */
#pragma once

#include <linux/virtio_net.h>
#include <net/ethernet.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LARGEST_FRAME (sizeof(struct virtio_net_hdr) + ETH_HLEN + 40 + 65536)

enum direction {
    UP,
    DOWN,
    DIRECTIONS
}; /* up is from client to server */

struct frame_facts {
    uint32_t lane;
    uint8_t protocol;
    uint16_t client_port; /* 0 if it has no ports */
    bool opens_flow;      /* it cannot be left over from an earlier sample: a SYN, for example */
    bool wakes_program;   /* it has data, or completes connect() */
    size_t wire_bytes;    /* with the headers of every segment that it stands for */
};

/* False for anything but IPv4 and IPv6. */
bool frame_inspect(const uint8_t *frame, size_t size, enum direction direction,
                   struct frame_facts *facts);
