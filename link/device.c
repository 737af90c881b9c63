#include "link/device.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "common/require.h"

void device_open(struct device *device, const char *name) {
    int descriptor = require(open("/dev/net/tun", O_RDWR | O_NONBLOCK), "open /dev/net/tun");
    struct ifreq request = {.ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", name);
    require(ioctl(descriptor, TUNSETIFF, &request), "create a TUN device");
    unsigned long offloads = TUN_F_CSUM | TUN_F_TSO4 | TUN_F_TSO6 | TUN_F_TSO_ECN;
    require(ioctl(descriptor, TUNSETOFFLOAD, offloads), "set a TUN device's offloads");
    device->watcher.descriptor = descriptor;
}

static void install_filter(const struct device *device) {
    static struct sock_filter code[2 * MOST_REFUSED + 6];
    struct sock_filter *next = code;
    /* Load the lane's number, which is the last two bytes of the source address. */
    uint32_t ipv4_lane = ETH_HLEN + offsetof(struct ip, ip_dst) - 2;
    uint32_t ipv6_lane = ETH_HLEN + offsetof(struct ip6_hdr, ip6_dst) - 2;
    *next++ = (struct sock_filter)BPF_STMT(BPF_LD | BPF_H | BPF_ABS, ETH_HLEN - 2);
    *next++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, ETHERTYPE_IPV6, 0, 2);
    *next++ = (struct sock_filter)BPF_STMT(BPF_LD | BPF_H | BPF_ABS, ipv6_lane);
    *next++ = (struct sock_filter)BPF_STMT(BPF_JMP | BPF_JA, 1);
    *next++ = (struct sock_filter)BPF_STMT(BPF_LD | BPF_H | BPF_ABS, ipv4_lane);
    for (size_t index = 0; index < device->refused_count; index++) {
        *next++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, device->refused[index], 0, 1);
        *next++ = (struct sock_filter)BPF_STMT(BPF_RET, 0);
    }
    *next++ = (struct sock_filter)BPF_STMT(BPF_RET, UINT32_MAX);
    struct sock_fprog filter = {.len = next - code, .filter = code};
    require(ioctl(device->watcher.descriptor, TUNATTACHFILTER, &filter), "refuse a full lane");
}

void device_refuse(struct device *device, uint32_t lane) {
    if (device->refused_count == MOST_REFUSED) {
        errx(EXIT_FAILURE, "over %d queues are full at once; use fewer lanes", MOST_REFUSED);
    }
    device->refused[device->refused_count++] = lane;
    install_filter(device);
}

void device_accept(struct device *device, uint32_t lane) {
    for (size_t index = 0; index < device->refused_count; index++) {
        if (device->refused[index] == lane) {
            device->refused[index] = device->refused[--device->refused_count];
        }
    }
    install_filter(device);
}
