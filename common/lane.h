/* A lane is one emulated link. A sample holds it from start to end.
 *
 * Every packet to or from the lane's addresses is shaped, whatever its port, protocol or program.
 * Packets and connections that an earlier sample left behind never reach the next one.
 *
 * The programs of a crew keep their lanes in one shared file. */
#pragma once

#include "common/address.h"
#include "common/lag.h"

#define LANES 65536
#define NO_SAMPLE 0

/* What a connected socket says that it uses. */
struct tcp_setup {
    char congestion[16];
    uint32_t mtu;
    uint32_t window;
};

struct reported_handshake {
    char group[48], cipher[32], signature[32], protocol[8];
    bool resumed, retried, stapled;
    long bytes_up, bytes_down;
};

struct server_report {
    long connections; /* whose handshake was completed */
    struct reported_handshake first;
    char tls_failure[96]; /* the latest, with a foreign client */
    struct tcp_setup tcp;
    uint32_t retransmissions;
    int64_t cpu;
    int64_t handshake_cpu; /* of the first connection to close */
};

struct lane {
    /* The client writes these. Server and link read them. Each sample gets a new `sample`. */
    _Alignas(64) _Atomic uint32_t sample;
    uint64_t seed;
    bool has_foreign_client; /* the sample only holds the lane for another program */

    /* The server writes these. The client reads the report once no connection is open. */
    _Atomic uint32_t server_connections;
    struct server_report server;

    struct lane_lag lag;
};

extern struct lane *lanes;

/* Without a path, the lanes belong to this program alone. */
void lanes_open(const char *path);
/* One more than the highest lane that has been held. */
uint32_t lanes_used(void);

struct lane *lane_hold(uint32_t number, uint64_t seed, int64_t round_trip);
void lane_release(struct lane *lane);
