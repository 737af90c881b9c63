/* What was measured of one sample. */
#pragma once

#include "common/lane.h"
#include "tls/tls.h"

/* Times count from just before connect(), and stay 0 where the connection did not get that far. */
struct row {
    uint32_t lane;
    const char *status;
    int64_t tcp, handshake, first_byte, last_byte, elapsed;
    int64_t handshake_lag, lag;
    int64_t handshake_cpu, cpu;
    double wait_share;
    long handshake_bytes_up, handshake_bytes_down;
    uint32_t retransmissions;
    struct tls_facts facts;
    struct tcp_setup tcp_setup;
};

/* Prints one line of JSON. */
void row_print(const struct row *row, const struct server_report *server);
