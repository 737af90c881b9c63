/* An IPv4 or IPv6 address, with a port, and a socket for it. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

/* Both families keep the port in the same place, so `v4.sin_port` serves for either. */
union address {
    struct sockaddr_in6 v6; /* first, so that {0} clears all of it */
    struct sockaddr_in v4;
    struct sockaddr any;
};

static inline bool is_ipv6(const union address *address) {
    return address->any.sa_family == AF_INET6;
}

union address address_from_text(const char *text, long port);
/* A non-blocking socket of this address's family only. */
int address_socket(const union address *address, int type);
void socket_set(int socket, int level, int option, int value);
/* A lane's number is the last two bytes of both its addresses. */
uint32_t address_lane(const union address *address);
