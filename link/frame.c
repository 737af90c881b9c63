#include "link/frame.h"

#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/param.h>

#include "common/lane.h"

struct __attribute__((packed)) headers {
    struct virtio_net_hdr offload;
    struct ether_header ethernet;
    struct ip ip;
};

bool frame_inspect(const uint8_t *frame, size_t size, enum direction direction,
                   struct frame_facts *facts) {
    struct headers headers;
    if (size < sizeof headers) {
        return false;
    }
    memcpy(&headers, frame, sizeof headers);
    size_t frame_bytes = size - sizeof headers.offload;
    size_t header_bytes = ETH_HLEN + headers.ip.ip_hl * 4;
    if (headers.ethernet.ether_type != htons(ETHERTYPE_IP) || header_bytes > frame_bytes) {
        return false;
    }

    /* UDP has its ports where TCP does. Other protocols, and later fragments, have none. */
    bool is_tcp = headers.ip.ip_p == IPPROTO_TCP;
    bool has_ports =
        (is_tcp || headers.ip.ip_p == IPPROTO_UDP) && (ntohs(headers.ip.ip_off) & IP_OFFMASK) == 0;
    struct tcphdr tcp = {0};
    if (has_ports) {
        memcpy(&tcp, frame + sizeof headers.offload + header_bytes,
               MIN(is_tcp ? sizeof tcp : 2 * sizeof tcp.th_sport, frame_bytes - header_bytes));
    }
    header_bytes = MIN(header_bytes + tcp.th_off * 4, frame_bytes);

    bool is_syn = tcp.th_flags & TH_SYN;
    size_t payload = frame_bytes - header_bytes;
    size_t segment = headers.offload.gso_size;
    size_t segments = segment != 0 && payload != 0 ? howmany(payload, segment) : 1;
    *facts = (struct frame_facts){
        .lane = lane_number(headers.ip.ip_src),
        .protocol = headers.ip.ip_p,
        .client_port = ntohs(direction == UP ? tcp.th_sport : tcp.th_dport),
        .opens_flow = !has_ports || (direction == UP && (is_syn || !is_tcp)),
        .wakes_program = payload != 0 || (direction == DOWN && is_syn),
        .wire_bytes = payload + segments * header_bytes,
    };
    return true;
}
