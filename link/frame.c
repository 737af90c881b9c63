#include "link/frame.h"

#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/param.h>

#include "common/lane.h"

struct ip_facts {
    size_t header_bytes;
    uint32_t lane;
    uint8_t protocol;
    bool is_later_fragment;
};

/* False for anything but IPv4 and IPv6. An IPv6 extension header counts as the protocol. */
static bool inspect_ip(const uint8_t *ethernet, size_t size, struct ip_facts *facts) {
    struct __attribute__((packed)) {
        struct ether_header ethernet;
        union {
            struct ip v4;
            struct ip6_hdr v6;
        };
    } headers = {0};
    memcpy(&headers, ethernet, MIN(size, sizeof headers));
    if (headers.ethernet.ether_type == htons(ETHERTYPE_IPV6)) {
        *facts = (struct ip_facts){sizeof headers.v6, ntohs(headers.v6.ip6_src.s6_addr16[7]),
                                   headers.v6.ip6_nxt, false};
    } else if (headers.ethernet.ether_type == htons(ETHERTYPE_IP)) {
        *facts = (struct ip_facts){MAX(headers.v4.ip_hl * 4u, sizeof headers.v4),
                                   ntohl(headers.v4.ip_src.s_addr) % LANES, headers.v4.ip_p,
                                   ntohs(headers.v4.ip_off) & IP_OFFMASK};
    } else {
        return false;
    }
    return ETH_HLEN + facts->header_bytes <= size;
}

bool frame_inspect(const uint8_t *frame, size_t size, enum direction direction,
                   struct frame_facts *facts) {
    struct virtio_net_hdr offload;
    struct ip_facts ip;
    if (size < sizeof offload || !inspect_ip(frame + sizeof offload, size - sizeof offload, &ip)) {
        return false;
    }
    memcpy(&offload, frame, sizeof offload);
    size_t frame_bytes = size - sizeof offload;
    size_t header_bytes = ETH_HLEN + ip.header_bytes;

    /* UDP has its ports where TCP does. Other protocols, and later fragments, have none. */
    bool is_tcp = ip.protocol == IPPROTO_TCP;
    bool has_ports = (is_tcp || ip.protocol == IPPROTO_UDP) && !ip.is_later_fragment;
    struct tcphdr tcp = {0};
    if (has_ports) {
        memcpy(&tcp, frame + sizeof offload + header_bytes,
               MIN(is_tcp ? sizeof tcp : 2 * sizeof tcp.th_sport, frame_bytes - header_bytes));
    }
    header_bytes = MIN(header_bytes + tcp.th_off * 4, frame_bytes);

    bool is_syn = tcp.th_flags & TH_SYN;
    size_t payload = frame_bytes - header_bytes;
    size_t segment = offload.gso_size;
    size_t segments = segment != 0 && payload != 0 ? howmany(payload, segment) : 1;
    *facts = (struct frame_facts){
        .lane = ip.lane,
        .protocol = ip.protocol,
        .client_port = ntohs(direction == UP ? tcp.th_sport : tcp.th_dport),
        .opens_flow = !has_ports || (direction == UP && (is_syn || !is_tcp)),
        .wakes_program = payload != 0 || (direction == DOWN && is_syn),
        .wire_bytes = payload + segments * header_bytes,
    };
    return true;
}
