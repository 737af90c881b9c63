/* What was measured of one sample. */
#pragma once

#include "client/connection.h"

/* Times count from just before the sample's first connect(), and stay 0 until they are reached. */

struct handshake {
    int64_t opened, connected, done;
    int64_t lag, cpu_before, cpu;
    double wait_share;
    long bytes_up, bytes_down;
    struct tls_facts facts;
    struct tcp_setup tcp;
    struct quic_flight quic;
};

struct row {
    uint32_t lane;
    const char *status;
    bool only_holds;
    struct handshake handshake;
    int64_t first_byte, last_byte, elapsed;
    int64_t lag, slow_start_lag, cpu;
    long connections;
    uint32_t retransmissions;
    char *waterfall; /* JSON, or NULL */
};

/* Prints one line of JSON. */
void row_print(const struct row *row, const struct server_report *server);
