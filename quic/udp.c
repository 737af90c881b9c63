#include "quic/udp.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "common/require.h"

#define IPV4_AND_UDP_HEADERS 28
#define IPV6_AND_UDP_HEADERS 48
#define RECEIVE_BUFFER (16 << 20) /* the kernel lowers this to net.core.rmem_max */

struct control {
    _Alignas(struct cmsghdr) char data[CMSG_SPACE(sizeof(struct timespec)) +
                                       CMSG_SPACE(sizeof(uint32_t)) +
                                       CMSG_SPACE(sizeof(struct in6_pktinfo))];
};

static int open_socket(const union address *local) {
    int descriptor = address_socket(local, SOCK_DGRAM);
    socket_set(descriptor, SOL_SOCKET, SO_TIMESTAMPNS, true);
    socket_set(descriptor, SOL_SOCKET, SO_RXQ_OVFL, true);
    socket_set(descriptor, SOL_SOCKET, SO_RCVBUF, RECEIVE_BUFFER);
    return descriptor;
}

int udp_listener(const union address *local) {
    int descriptor = open_socket(local);
    if (is_ipv6(local)) {
        socket_set(descriptor, IPPROTO_IPV6, IPV6_RECVPKTINFO, true);
    } else {
        socket_set(descriptor, IPPROTO_IP, IP_PKTINFO, true);
    }
    require(bind(descriptor, &local->any, sizeof *local), "bind to the port");
    /* Set after binding, so that a second server on this port fails. */
    socket_set(descriptor, SOL_SOCKET, SO_REUSEADDR, true);
    return descriptor;
}

int udp_connected(const union address *local, const union address *peer) {
    int descriptor = open_socket(local);
    /* Only for a fixed port: with port 0, SO_REUSEADDR lets the kernel pick one that is in use. */
    socket_set(descriptor, SOL_SOCKET, SO_REUSEADDR, local->v4.sin_port != 0);
    require(bind(descriptor, &local->any, sizeof *local), "bind to a lane");
    require(connect(descriptor, &peer->any, sizeof *peer), "reach the peer");
    return descriptor;
}

static int get_option(int socket, int level, int option) {
    int value;
    require(getsockopt(socket, level, option, &value, &(socklen_t){sizeof value}),
            "read a socket option");
    return value;
}

size_t udp_datagram_size(int socket) {
    int size = get_option(socket, SOL_SOCKET, SO_DOMAIN) == AF_INET6
                   ? get_option(socket, IPPROTO_IPV6, IPV6_MTU) - IPV6_AND_UDP_HEADERS
                   : get_option(socket, IPPROTO_IP, IP_MTU) - IPV4_AND_UDP_HEADERS;
    if (size < SMALLEST_DATAGRAM) {
        errx(EXIT_FAILURE, "the MTU leaves %d bytes for a datagram, too few for QUIC", size);
    }
    return MIN(size, LARGEST_DATAGRAM);
}

static void read_control(struct msghdr *message, struct datagram *datagram) {
    datagram->drops = 0;
    for (struct cmsghdr *each = CMSG_FIRSTHDR(message); each; each = CMSG_NXTHDR(message, each)) {
        if (each->cmsg_level == IPPROTO_IP) {
            struct in_addr local = ((struct in_pktinfo *)CMSG_DATA(each))->ipi_addr;
            datagram->local.v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = local};
        } else if (each->cmsg_level == IPPROTO_IPV6) {
            struct in6_addr local = ((struct in6_pktinfo *)CMSG_DATA(each))->ipi6_addr;
            datagram->local.v6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_addr = local};
        } else if (each->cmsg_type == SCM_TIMESTAMPNS) {
            datagram->arrived_at = clock_from_real(*(struct timespec *)CMSG_DATA(each));
        } else {
            datagram->drops = *(uint32_t *)CMSG_DATA(each);
        }
    }
}

int udp_receive(int socket, const struct datagram **result) {
    static struct datagram datagrams[BATCH];
    struct mmsghdr messages[BATCH];
    struct iovec buffers[BATCH];
    struct control controls[BATCH];
    for (size_t index = 0; index < BATCH; index++) {
        datagrams[index].peer = (union address){0}; /* peers are compared byte for byte */
        buffers[index] = (struct iovec){datagrams[index].data, LARGEST_DATAGRAM};
        messages[index].msg_hdr = (struct msghdr){.msg_name = &datagrams[index].peer,
                                                  .msg_namelen = sizeof datagrams->peer,
                                                  .msg_iov = &buffers[index],
                                                  .msg_iovlen = 1,
                                                  .msg_control = &controls[index],
                                                  .msg_controllen = sizeof *controls};
    }
    int count = recvmmsg(socket, messages, BATCH, 0, NULL);
    for (int index = 0; index < count; index++) {
        datagrams[index].size = messages[index].msg_len;
        read_control(&messages[index].msg_hdr, &datagrams[index]);
    }
    *result = datagrams;
    return count < 0 && errno == EAGAIN ? 0 : count;
}

int udp_send(int socket, const struct iovec *datagrams, int count) {
    struct mmsghdr messages[BATCH];
    for (int index = 0; index < count; index++) {
        messages[index].msg_hdr =
            (struct msghdr){.msg_iov = (struct iovec *)&datagrams[index], .msg_iovlen = 1};
    }
    return sendmmsg(socket, messages, count, 0);
}

void udp_answer(int listener, const struct datagram *request, const uint8_t *data, size_t size) {
    struct control control = {0};
    struct msghdr message = {.msg_name = (void *)&request->peer,
                             .msg_namelen = sizeof request->peer,
                             .msg_iov = &(struct iovec){(void *)data, size},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    struct cmsghdr *source = CMSG_FIRSTHDR(&message);
    if (is_ipv6(&request->local)) {
        *source =
            (struct cmsghdr){CMSG_LEN(sizeof(struct in6_pktinfo)), IPPROTO_IPV6, IPV6_PKTINFO};
        ((struct in6_pktinfo *)CMSG_DATA(source))->ipi6_addr = request->local.v6.sin6_addr;
    } else {
        *source = (struct cmsghdr){CMSG_LEN(sizeof(struct in_pktinfo)), IPPROTO_IP, IP_PKTINFO};
        ((struct in_pktinfo *)CMSG_DATA(source))->ipi_spec_dst = request->local.v4.sin_addr;
    }
    message.msg_controllen = source->cmsg_len;
    /* With `placement: sender` a full queue may refuse the datagram. That is an ordinary loss. */
    (void)sendmsg(listener, &message, 0);
}
