#include "common/address.h"

#include <arpa/inet.h>

#include "common/require.h"

union address address_from_text(const char *text, long port) {
    union address address = {0};
    if (inet_pton(AF_INET, text, &address.v4.sin_addr) == 1) {
        address.any.sa_family = AF_INET;
    } else if (inet_pton(AF_INET6, text, &address.v6.sin6_addr) == 1) {
        address.any.sa_family = AF_INET6;
    }
    if (address.any.sa_family == AF_UNSPEC || port > UINT16_MAX) {
        errx(EXIT_USAGE, "%s:%ld is not an IP address and port", text, port);
    }
    address.v4.sin_port = htons(port);
    return address;
}

void socket_set(int socket, int level, int option, int value) {
    require(setsockopt(socket, level, option, &value, sizeof value), "set a socket option");
}

int address_socket(const union address *address, int type) {
    int descriptor =
        require(socket(address->any.sa_family, type | SOCK_NONBLOCK, 0), "open a socket");
    if (is_ipv6(address)) {
        socket_set(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, true);
    }
    return descriptor;
}

uint32_t address_lane(const union address *address) {
    return is_ipv6(address) ? ntohs(address->v6.sin6_addr.s6_addr16[7])
                            : (uint16_t)ntohl(address->v4.sin_addr.s_addr);
}
