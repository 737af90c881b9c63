#include "link/burst.h"

#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/param.h>

#define IP_START (sizeof(struct virtio_net_hdr) + ETH_HLEN)
#define TH_CWR_FLAG 0x80

struct burst burst_of(const uint8_t *frame, size_t size) {
    struct burst whole = {.header_bytes = size, .segments = 1, .size = size, .frame = frame};
    struct virtio_net_hdr offload;
    struct tcphdr tcp;
    memcpy(&offload, frame, sizeof offload);
    size_t tcp_start = sizeof offload + offload.csum_start;
    if (offload.gso_size == 0 || tcp_start < IP_START + sizeof(struct ip) ||
        tcp_start + sizeof tcp > size) {
        return whole;
    }
    memcpy(&tcp, frame + tcp_start, sizeof tcp);
    size_t header_bytes = tcp_start + MAX(tcp.th_off * 4u, sizeof tcp);
    if (header_bytes >= size || header_bytes > LARGEST_HEADERS) {
        return whole;
    }
    size_t segments = howmany(size - header_bytes, offload.gso_size);
    return (struct burst){header_bytes, offload.gso_size, segments, size, frame};
}

static size_t data_bytes(const struct burst *burst, size_t first, size_t count) {
    size_t left = burst->size - burst->header_bytes - first * burst->segment_bytes;
    return MIN(left, count * burst->segment_bytes);
}

size_t burst_wire_bytes(const struct burst *burst, size_t segment) {
    return burst->header_bytes - sizeof(struct virtio_net_hdr) + data_bytes(burst, segment, 1);
}

bool burst_is_short(const struct burst *burst, size_t segment) {
    return data_bytes(burst, segment, 1) < burst->segment_bytes;
}

/* The checksum is updated for the two fields that change (RFC 1624). */
static void rewrite_ip(uint8_t *header, size_t length, size_t first) {
    if (header[0] >> 4 == 6) {
        uint16_t payload = htons(length - sizeof(struct ip6_hdr));
        memcpy(header + offsetof(struct ip6_hdr, ip6_plen), &payload, sizeof payload);
        return;
    }
    struct ip ip;
    memcpy(&ip, header, sizeof ip);
    uint32_t sum = (uint16_t)~ip.ip_sum + (uint16_t)~ip.ip_len + (uint16_t)~ip.ip_id;
    ip.ip_len = htons(length);
    ip.ip_id = htons(ntohs(ip.ip_id) + first);
    sum += ip.ip_len + ip.ip_id;
    sum = (sum & 0xffff) + (sum >> 16);
    ip.ip_sum = ~(sum + (sum >> 16));
    memcpy(header, &ip, sizeof ip);
}

/* TCP's checksum is left alone: the frame says that it is still to be made, so nobody checks it. */
static void rewrite_tcp(uint8_t *header, size_t offset, bool is_last) {
    struct tcphdr tcp;
    memcpy(&tcp, header, sizeof tcp);
    tcp.th_seq = htonl(ntohl(tcp.th_seq) + offset);
    tcp.th_flags &= ~((is_last ? 0 : TH_FIN | TH_PUSH) | (offset == 0 ? 0 : TH_CWR_FLAG));
    memcpy(header, &tcp, sizeof tcp);
}

void burst_cut(const struct burst *burst, size_t first, size_t count,
               uint8_t headers[LARGEST_HEADERS], struct iovec parts[2]) {
    if (count == burst->segments) {
        parts[0] = (struct iovec){(void *)burst->frame, burst->size};
        parts[1] = (struct iovec){0};
        return;
    }
    size_t offset = first * burst->segment_bytes, size = data_bytes(burst, first, count);
    struct virtio_net_hdr offload;
    memcpy(&offload, burst->frame, sizeof offload);
    offload.hdr_len = burst->header_bytes - sizeof offload;
    if (count == 1) {
        offload.gso_type = VIRTIO_NET_HDR_GSO_NONE;
        offload.gso_size = 0;
    }
    memcpy(headers, burst->frame, burst->header_bytes);
    memcpy(headers, &offload, sizeof offload);
    rewrite_ip(headers + IP_START, burst->header_bytes - IP_START + size, first);
    rewrite_tcp(headers + sizeof offload + offload.csum_start, offset,
                first + count == burst->segments);
    parts[0] = (struct iovec){headers, burst->header_bytes};
    parts[1] = (struct iovec){(void *)(burst->frame + burst->header_bytes + offset), size};
}
