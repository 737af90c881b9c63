/* UDP sockets that tell when each datagram came, and whether the kernel had to drop any. */
#pragma once

#include <stdint.h>

#include "common/address.h"
#include "quic/session.h"

#define BATCH 32

struct datagram {
    uint8_t data[LARGEST_DATAGRAM];
    size_t size;
    int64_t arrived_at;
    uint32_t drops; /* by this socket so far, for lack of room */
    union address peer;
    union address local; /* on a listener only, and without the port */
};

int udp_listener(const union address *local);
/* The socket may share a listener's port. This peer's datagrams then go to it, not the listener. */
int udp_connected(const union address *local, const union address *peer);
/* The largest datagram that a connected socket's route carries. */
size_t udp_datagram_size(int socket);

/* Reads up to BATCH datagrams, which last until the next call. Returns their count, or -1. */
int udp_receive(int socket, const struct datagram **datagrams);
/* Sends up to BATCH datagrams on a connected socket. Returns how many were sent, or -1. */
int udp_send(int socket, const struct iovec *datagrams, int count);
/* Answers from the address that `request` was sent to. */
void udp_answer(int listener, const struct datagram *request, const uint8_t *data, size_t size);
